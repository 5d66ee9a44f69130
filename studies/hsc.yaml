# The demo's HSC Deep field with spectroscopy, and a shear sample like that of the HSC survey.
extends: [demo, _spectroscopy.yaml]
samples:
  target: {min_snr: 20, min_size_ratio: 1.15, cuts: [mag_auto_i < 24.5]}
abc: {draws: 3000}
