subdir('fake_hsm')
