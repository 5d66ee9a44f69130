# The fit that ships:
#   ufigsim extract demo -o studies/made/hsc
#   ufigsim popcosmos fit studies/popcosmos_shipped.yaml -o catalogs/ufigsim-zch1.npz
extends: _zcosmos.yaml
name: ufigsim-zch1
catalogs:
  zcosmos: {redshift: zpec, fit_redshifts: true}
  combo17:
    file: data/combo17/combo17.csv
    unit: ph/(m2 s nm)
    bands:
      U: {filter: epsi_U, column: UFS, error: e.UFS}
      B: {filter: epsi_B, column: BFS, error: e.BFS}
      V: {filter: epsi_V, column: VFD, error: e.VFD}
      R: {filter: epsi_R, column: RFS, error: e.RFS}
      I: {filter: epsi_I, column: IFD, error: e.IFD}
      "420": {filter: epsi_420m, column: W420FE, error: e.W420FE}
      "464": {filter: epsi_464m, column: W462FE, error: e.W462FE}
      "485": {filter: epsi_485m, column: W485FD, error: e.W485FD}
      "518": {filter: epsi_518m, column: W518FE, error: e.W518FE}
      "571": {filter: epsi_571m, column: W571FS, error: e.W571FS}
      "604": {filter: epsi_604m, column: W604FE, error: e.W604FE}
      "646": {filter: epsi_646m, column: W646FD, error: e.W646FD}
      "696": {filter: epsi_696m, column: W696FE, error: e.W696FE}
      "753": {filter: epsi_753m, column: W753FE, error: e.W753FE}
      "815": {filter: epsi_815m, column: W815FS, error: e.W815FS}
      "855": {filter: epsi_855m, column: W856FD, error: e.W856FD}
    aperture_correction: ApDRmag
    selection: R
    magnitude_range: [19.5, 24.1]
    zero_point_error: 0.15
    degrees_of_freedom: 4
    weight: 0.3
  hsc:
    file: made/hsc/catalog_0.fits
    unit: 27
    bands:
      g: {filter: hsc2017-g, column: flux_auto_g, error: fluxerr_auto_g}
      r: {filter: hsc2017-r, column: flux_auto_r, error: fluxerr_auto_r}
      i: {filter: hsc2017-i, column: flux_auto_i, error: fluxerr_auto_i}
    where: {size_ratio: [1.08, 100], flags: [0, 3]}
    selection: i
    magnitude_range: [19.5, 25]
    ebv: 0.02
    zero_point_error: 0.02
    degrees_of_freedom: 4
    weight: 0.3
counts:
  hsc-bright: {file: data/counts/hsc_i_cumulative.dat, filter: hsc2017-i, columns: [mag, data], magnitude_range: [17, 22]}
  cosmos2020: {file: data/counts/cosmos2020_i_cumulative.dat, filter: hsc2017-i, magnitude_range: [20, 25.5], weight: 3}
training: {epochs: 12}
