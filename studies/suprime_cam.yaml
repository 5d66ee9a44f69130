# The analysis of Herbel et al. 2017 on the real Suprime-Cam tiles of COSMOS. We do not have them: this is untried on them.
#   mpirun -n 512 abc-runner run suprime_cam.yaml -o run
# Run `ufigsim extract` on it first. `--set abc.method=regression --draws 3000` gives our method.
extends: subaru-cosmos
survey:
  # Zero point, gain and saturation come from the headers, or else the preset. The final PSF and noise are measured.
  tiles:
    images: "tiles/{tile}_{band}.fits"  # PSF-homogenised, with the bands g, r, i and z
abc:
  spectroscopy:
    - {name: vvds-deep, file: data/specz/vvds_deep.csv, redshift: ds_spectra.Z, magnitude: ds_spectra.MAGI,
       filter: cfh12k_I, magnitude_range: [17.5, 24]}
    - {name: vvds-wide, file: data/specz/vvds_wide.csv, redshift: ds_spectra.Z, magnitude: ds_spectra.MAGI,
       filter: cfh12k_I, magnitude_range: [17.5, 22.5]}
