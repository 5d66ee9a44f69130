# VVDS with flags 3 and 4, and zCOSMOS-bright. Only p(z | magnitude) is used, so VVDS-Deep's falling completeness
# does not enter; its failures at high redshift are marginalised over.
abc:
  spectroscopy:
    - {name: vvds-deep, file: data/specz/vvds_deep.csv, redshift: ds_spectra.Z, magnitude: ds_spectra.MAGI,
       filter: cfh12k_I, magnitude_range: [17.5, 24], area: 0.6, ebv: 0.027}
    - {name: zcosmos, file: data/specz/zcosmos_bright20k_subaru_phot.csv, redshift: zpec, magnitude: mag_sel,
       filter: hst_acs_f814w, magnitude_range: [17.5, 22.5], where: {cc: [2.4, 4.6]}, area: 1.4, ebv: 0.019}
