# The tables to which the default population is fitted. Files are relative to `--data`.
# COSMOS has E(B-V) = 0.019; its catalogues and the HSC counts are corrected for extinction or taken to be.
counts:
  COSMOS2020 i:
    {file: counts/cosmos2020_i_cumulative.dat, filter: hsc2017-i, magnitudes: [21, 22, 23, 24, 25, 26]}
  HSC r:
    {file: counts/hsc_r_cumulative.dat, filter: hsc2017-r, columns: [mag, data], magnitudes: [21, 22, 23, 24, 25]}
  HSC i:
    {file: counts/hsc_i_cumulative.dat, filter: hsc2017-i, columns: [mag, data], magnitudes: [21, 22, 23, 24, 25], held_out: true}
galaxies:
  COSMOS photo-z:
    file: cosmos/cosmos_hst_sersic.fits
    filter: hst_acs_f814w
    magnitude: mag_f814w
    redshift: zphot
    magnitudes: [16, 21.5, 22.5, 23.5, 24.5, 25]
    compare: [redshifts]
  COSMOS HST fits:
    file: cosmos/cosmos_hst_sersic.fits
    filter: hst_acs_f814w
    magnitude: mag_f814w
    redshift: zphot
    magnitudes: [20, 21, 22, 23, 24, 25]
    compare: [morphology]
  zCOSMOS:
    file: specz/zcosmos_bright20k_subaru_phot.csv
    filter: hst_acs_f814w
    magnitude: mag_sel
    redshift: zpec
    where: {cc: [2.4, 4.6]}
    tolerance: 0.7
    magnitudes: [16, 22.5]
    compare: [colors]
    redshifts: [0.05, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2]
    bands:
      g: {column: g_photzi25, filter: capak_subaru_suprimecam_g}
      r: {column: r_photzi25, filter: capak_subaru_suprimecam_r}
      i: {column: i_photzi25, filter: capak_subaru_suprimecam_i}
      z: {column: z_photzi25, filter: capak_subaru_suprimecam_z}
  VVDS-Wide:
    file: specz/vvds_wide.csv
    filter: cfh12k_I
    magnitude: ds_spectra.MAGI
    redshift: ds_spectra.Z
    magnitudes: [17.5, 21.5, 22.5]
    compare: [redshifts]
    held_out: true
  VVDS-Wide colours:
    file: specz/vvds_wide.csv
    filter: cfh12k_I
    magnitude: ds_spectra.MAGI
    redshift: ds_spectra.Z
    magnitudes: [17.5, 22.5]
    compare: [colors]
    redshifts: [0.2, 0.4, 0.6, 0.8, 1.0]
    bands:
      B: {column: ds_cfh12k.MAG_AUTO_B, filter: cfh12k_B}
      V: {column: ds_cfh12k.MAG_AUTO_V, filter: cfh12k_V}
      R: {column: ds_cfh12k.MAG_AUTO_R, filter: cfh12k_R}
      I: {column: ds_cfh12k.MAG_AUTO_I, filter: cfh12k_I}
    held_out: true
  VVDS-Deep:
    file: specz/vvds_deep.csv
    filter: cfh12k_I
    magnitude: ds_spectra.MAGI
    redshift: ds_spectra.Z
    magnitudes: [17.5, 24]
    compare: [colors]
    redshifts: [0.2, 0.4, 0.6, 0.8, 1.0, 1.2]
    bands:
      g: {column: MAG_AUTO_G, filter: cfht_megacam_g}
      r: {column: MAG_AUTO_R, filter: cfht_megacam_r}
      i: {column: MAG_AUTO_I, filter: cfht_megacam_i}
      z: {column: MAG_AUTO_Z, filter: cfht_megacam_z}
    tolerance: 3  # secure redshifts favour blue galaxies, and the photometry is an early CFHTLS release
