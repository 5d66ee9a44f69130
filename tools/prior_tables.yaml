# The tables behind the prior of the subaru-cosmos preset. Files are relative to `--data`.
luminosity_functions:  # Schechter fits to the binned functions of Beare et al. 2015
  file: lf/beare2015_refit.csv
  phi_unit: 1e-3
sizes:  # GREAT3's Sérsic fits to COSMOS HST galaxies
  {file: cosmos/cosmos_hst_sersic.fits, redshift: zphot, value: r50}
absolute_magnitudes:  # zCOSMOS-bright
  file: specz/zcosmos_bright_weights_absmag.fits
  redshift: z_spec
  value: M_B
  where: {Flag: [0.5, 1.5], Center_region: [0.5, 1.5]}
