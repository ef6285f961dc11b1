// Every threshold that a verdict rests on, with its reason.

#ifndef P11BENCH_SRC_JUDGE_THRESHOLDS_H_
#define P11BENCH_SRC_JUDGE_THRESHOLDS_H_

#include <array>
#include <cstdint>

#include "src/base/clock.h"

namespace p11bench {

// The client

// A host whose cores are this busy has none to spare.
inline constexpr double kSaturatedUtilization = 0.85;
// The kernel counts CPU time in hundredths of a second, so less is noise.
inline constexpr Nanos kLeastCpuTime = 50 * kMillisecond;
// A hypervisor is in the way once it takes these shares of a load's length and
// of the CPU time that was wanted. Every guest loses a little.
inline constexpr double kStolenOfLength = 0.1;
inline constexpr double kStolenOfWanted = 0.15;
// With this share of the cores idle, a thread that wanted one had it.
inline constexpr double kIdleEnough = 0.2;
// Other work holds the workers up once it takes the first share of the cores,
// and they wait for one for the second share of their time.
inline constexpr double kOthersHoldUp = 0.15;
inline constexpr double kWorkersHeldUp = 0.1;
// With this share, and so many threads for each core, it delays even workers
// that seldom want one.
inline constexpr double kOthersCrowd = 0.6;
inline constexpr double kCrowdThreads = 2;
// A row's throughput means little if its process stood still for this share of
// the window.
inline constexpr double kMuchPaused = 0.1;
// No row's time is all the client's doing, since its requests did finish.
inline constexpr double kMostExcused = 0.99;
// Taken for a busy row from before the wait for a core was recorded. A thread
// waits about this share of its time if three others want its core.
inline constexpr double kUnrecordedCoreWait = 0.75;
// Runners are out of step if they lose more than this part of a window.
inline constexpr int kNegligibleSkew = 20;

// One row

// A cause that makes up this share of a figure is worth telling of.
inline constexpr double kNotableShare = 0.1;
// --max_rate set the pace if requests were kept back for this share of their
// time. Less is the jitter of a load that is just under the cap.
inline constexpr double kHeldShare = 0.02;
// A shorter wait for a session is lost in the noise of any client.
inline constexpr Nanos kLeastSessionWait = kMillisecond;
// Fewer calls of upkeep for each request are the sampled checks alone.
inline constexpr double kNotableUpkeep = 0.1;
// Throughput has changed if it moved by this share, and by so many deviations
// of chance. A quiet machine's speed wanders by less.
inline constexpr double kThroughputChange = 0.15;
inline constexpr double kChangeDeviations = 3;
// A mix is other traffic if its shares move a request's mean time by this much.
inline constexpr double kOffMixEffect = 0.05;
// Unfinished requests matter if they raise a latency by the first factor. One
// that they raise by the second, a bucket's width, is a lower bound.
inline constexpr double kOverdueMatters = 1.1;
inline constexpr double kOverdueRaises = 1.02;
// Stragglers leave the mean as it was while they hold under this share of the
// waiting, and are no backlog while they are under this share of the requests.
inline constexpr double kStragglersWait = 0.02;
inline constexpr double kStragglersCount = 0.01;

// Steadiness

// A hiccup this short is latency, however short the window that it falls in.
inline constexpr Nanos kHiccup = 100 * kMillisecond;
// Little's law must hold to this share, and a backlog move by less. The
// window's edges alone cost a few percent.
inline constexpr double kUnsettledShare = 0.1;
// A row's throughput would not hold if its last level is this far below it.
inline constexpr double kLastingFall = 0.08;
// A backlog keeps growing if its steps lie so many standard errors above zero:
// Student's t for ten steps, at 99%.
inline constexpr double kGrowthErrors = 2.8;
// It is a queue if the p90 shows this share of the wait that it implies.
inline constexpr double kQueueShows = 0.3;
// The requests in flight vary by this share of those offered with no queue, and
// under random arrivals by so many deviations.
inline constexpr double kBacklogSlack = 0.005;
inline constexpr double kPoissonSlack = 4;

// Outages and changes of level

// A shorter gap is a slow request, and fewer failures in a row are sporadic.
inline constexpr Nanos kShortestOutage = 250 * kMillisecond;
inline constexpr int64_t kFewestFailures = 3;
// An outage lasts so many times the usual request, or the usual slow request or
// gap. Even exponential service times all but never do.
inline constexpr int kOutageOfMedian = 20;
inline constexpr int kOutageOfHigh = 6;
// The same for the last few ticks, whose quickest request is the measure.
inline constexpr int kOutageOfRecentQuickest = 12;
inline constexpr int kOutageOfRecentGap = 4;
// One call cannot tell a freeze from a late answer, so it must wait longer than
// a lost packet makes it.
inline constexpr Nanos kLongestLateAnswer = 1500 * kMillisecond;
// A partial outage lasts this long, and hits this share of the calls and so
// many times the usual share. Less is sporadic.
inline constexpr Nanos kShortestPartial = kSecond;
inline constexpr double kLeastAffected = 0.1;
inline constexpr double kOutageOfUsualShare = 3;
// It is over once it has fallen so many hits short of that least share.
inline constexpr double kTroubleOver = 5;
// Luck can spare a streak of calls that should have had so many hits: at one
// place, and anywhere in a long window.
inline constexpr int64_t kLuckyHits = 5;
inline constexpr double kHitsInStreak = 15;
// After an outage a request was delayed, or latency is not yet normal, only
// beyond these. A network's jitter is less.
inline constexpr Nanos kLeastDelay = 10 * kMillisecond;
inline constexpr Nanos kLeastAbnormal = 100 * kMillisecond;
// A level must last this long, where the window allows, to be no spike.
inline constexpr Nanos kLastingLevel = 5 * kSecond;
// Waking a thread can move a latency by fewer microseconds than this.
inline constexpr double kLeastLatencyChange = 200;
// The best cut among many is partly luck, so a change of level needs more
// deviations of chance. A queue makes chance larger still for a latency.
inline constexpr double kLevelDeviations = 4;
inline constexpr double kLatencyLevelDeviations = 10;

// Limits and capacities

// A verdict is clear if its misses lie so many deviations from those allowed.
inline constexpr double kClearDeviations = 2;
// With no miss at all, so many times the fewest samples give 95% confidence.
inline constexpr int kClearSamples = 3;
// A failure holds even for misses that come in clusters if this share of the
// requests that had to pass did not, by so many deviations.
inline constexpr double kDecisiveShare = 0.25;
inline constexpr double kDecisiveDeviations = 4;
// A source whose own time grew by less than this factor was not yet full.
inline constexpr double kUnhurried = 1.25;
// With at most so many requests in flight on average, nothing queued.
inline constexpr double kLoneRequests = 1.5;
// A capacity within this share of --max_rate was set by it.
inline constexpr double kNearTheCap = 0.9;

// Ratios and peaks

// Fewer turns than this give no interval.
inline constexpr int kFewestTurns = 5;
// The share of a figure that no number of turns makes certain, by the time of a
// request. The shorter that is, the more its process's memory layout counts.
// These cover what sources that were compared with themselves showed: where its
// libraries are loaded makes OpenSSL's AES-GCM 7% slower in some processes.
struct Bias {
  double below_us, share;
};
inline constexpr std::array<Bias, 2> kBiases = {{{2, 0.05}, {200, 0.012}}};
inline constexpr double kLeastBias = 0.003;
// A source kept up with a rate if it left at most this share unfinished.
inline constexpr double kBacklogShare = 0.02;
// A device's slowest answer may have so many like it that a short case missed.
inline constexpr double kUnseenSlowAnswers = 3;
// With fewer requests, a mean may lack slow answers that would move it.
inline constexpr int64_t kRequestsForMean = 1000;
// How far a figure moves between runs, as a deviation: the least, and as a
// multiple of the scatter within a run. A device's scatter is mostly chance,
// which averages away. A change in this machine's speed lasts.
inline constexpr double kLeastMachineDrift = 0.03;
inline constexpr double kMachineDrift = 1.5;
inline constexpr double kLeastDeviceDrift = 0.005;
inline constexpr double kDeviceDrift = 0.5;
// One window of fewer requests earns two digits, not three.
inline constexpr int64_t kFewRequests = 100;

// Saturation

// The threads that a source needs reach this share of its peak.
inline constexpr double kNearThePeak = 0.95;
// Two throughputs are alike within this share, if chance allows no more.
inline constexpr double kAlike = 0.02;
// Requests queue if they take so many times as long as one alone. At the second
// factor, no chance could make it seem so.
inline constexpr double kQueues = 1.15;
inline constexpr double kQueuesLong = 2;
// A load whose throughput is less certain than this shows no plateau.
inline constexpr double kMostDoubt = 0.25;
// Loads must lie this factor apart to show that throughput has levelled off.
inline constexpr double kLoadsApart = 1.2;
// Failures hold a throughput down above this share. One in thousands does not.
inline constexpr double kOftenFails = 0.01;
// One more process gets more if it gains this share beyond chance. The limit
// then holds for tasks that had the second share as many requests in service.
inline constexpr double kProcessGain = 0.05;
inline constexpr double kAsManyInService = 0.75;
// A load lasts long enough to spend so many seconds of burst credit: one, and
// half as much again to see the queue that follows. For a required rate, that
// holds if the quota lies the second share below it.
inline constexpr double kMostCredit = 1.5;
inline constexpr double kRateMargin = 0.05;

// A profile

// A burst shows an engine's time only if it is at least this many microseconds.
// Waking its threads takes a good part of that.
inline constexpr double kShortestEngineTime = 1000;
// A part of a request's time is explained if it is right to this share.
inline constexpr double kExplained = 0.25;

// A service against an HSM

// A direct caller waits for the service if its latency grows by the first
// factor, and does not if it grows by less than the second.
inline constexpr double kCallerWaits = 1.5;
inline constexpr double kCallerIsFree = 1.15;
// The HSM had room if the caller got this share of its peak, beyond what the
// service lost.
inline constexpr double kRoomLeft = 0.2;
// A service that serves this multiple of the HSM's peak does not always ask it.
inline constexpr double kServiceOutruns = 1.25;

// The gate and trends

// How often chance alone may flag any of all the figures together.
inline constexpr double kFalseAlarms = 0.05;
// Where requests failed before, failures are new if their share grew by this
// factor, and by so many deviations of chance.
inline constexpr double kMoreFailures = 2;
inline constexpr double kMoreFailuresDeviations = 4;
// Two runs always lie on a line, so it takes three to see scatter.
inline constexpr int kFewestRuns = 3;
// A fall of so many times the threshold is told of before it is confirmed.
inline constexpr double kUnconfirmedFall = 2;
// No two runs agree more closely than this, except by luck.
inline constexpr double kLeastRunDeviation = 0.005;
// A few runs say little of a figure's scatter, so every few of its fellows lend
// it a degree of freedom, up to a limit. They share much of their noise.
inline constexpr double kFellowsForFreedom = 8;
inline constexpr double kMostBorrowedFreedom = 4;

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_THRESHOLDS_H_
