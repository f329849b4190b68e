# The browser for the tests of `mxc inspect --html`, which speak WebDriver to it themselves.
name: mxc-browser
channels:
  - conda-forge
dependencies:
  - firefox=157.0
  - geckodriver=0.37.1
  # Firefox loads these even without a window.
  - gtk3=3.24.52
  - alsa-lib=1.2
