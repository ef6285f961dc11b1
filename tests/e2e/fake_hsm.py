"""The fake HSM with given settings, in front of a SoftHSM token."""

import shutil
import struct

import cryptoki
from modules import Source
from pacing import busiest_second


class FakeHsm(Source):
    """Has its own copy of the library and its own counts, so one run can use several."""

    def __init__(self, library, folder, token, settings):
        folder.mkdir()
        self._folder = folder
        self.token = token
        needs_user = "cloudhsm" in settings or "pin-has-user" in settings
        self.pin = f"user:{token.pin}" if needs_user else token.pin
        super().__init__(folder / "fake_hsm.so", token.label, pin_value=self.pin)
        self._library = library
        shutil.copy(library, self.module)
        self._configurations = 0
        self.configure(settings)

    def configure(self, settings):
        """Replaces the settings for later processes. Counts and the lockout carry on."""
        lines = [f"backend={self.token.module}", f"state={self._folder}", settings]
        if ";" not in self.token.pin:
            lines.insert(0, f"backend-pin={self.token.pin}")
        text = "\n".join(lines) + "\n"
        self.module.with_suffix(".so.conf").write_text(text)

        # To p11bench a typing mistake would look like a broken module, which some tests expect.
        # A library reads its settings once, so each check loads a new copy.
        self._configurations += 1
        trial = self._folder / f"trial-{self._configurations}.so"
        shutil.copy(self._library, trial)
        trial.with_suffix(".so.conf").write_text(text)
        try:
            cryptoki.Module(trial)
        except cryptoki.Pkcs11Error:
            raise ValueError(f"the fake HSM refuses {settings!r}") from None
        finally:
            trial.unlink()

    def rearm(self):
        """Forgets the counts, the device's bookings, the lockout and which faults have fired."""
        for path in self._folder.iterdir():
            if path.stem != "fake_hsm" and path.suffix != ".conf":
                path.unlink()

    def count(self, name):
        """One count, such as "C_Login" or "peak_inside". It may be read during a run."""
        counts = self.counts()
        return counts[name] if counts else 0

    def counts(self):
        """Every count by name; empty until the fake has been called."""
        path = self._folder / "counts"
        records = list(struct.iter_unpack("56sq", path.read_bytes())) if path.exists() else []
        counts = {name.rstrip(b"\0").decode(): number for name, number in records}
        # The last name is written last.
        return {} if "" in counts else counts

    def set(self, name, number):
        """Changes "cable", "frozen", "slowed_us" or "dead_member". The fake must have run."""
        with (self._folder / "counts").open("r+b") as file:
            file.seek(64 * list(self.counts()).index(name) + 56)
            file.write(struct.pack("q", number))

    def busiest_second(self, **options):
        """Since it was last asked. Needs the setting log-calls.

        A C_*Init, or the opening of a session, can be part of the request that follows it.
        """
        path = self._folder / "calls"
        calls = [line.split() for line in path.read_text().splitlines()] if path.exists() else []
        path.unlink(missing_ok=True)
        return busiest_second((int(time) / 1e9 for time, name in calls
                               if not name.endswith(("Init", "OpenSession"))), **options)

    def gcm_ivs(self):
        """The IV of every GCM encryption. Needs the setting log-ivs."""
        return [bytes.fromhex(line) for line in (self._folder / "gcm-ivs").read_text().split()]
