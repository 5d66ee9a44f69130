# A patch of the Subaru Hyper Suprime-Cam Deep layer, in five bands, with the default population and prior.
#
# The conditions of g, r and i follow the demo's field; those of z and y are representative.
# For inference, extend this preset, which then yields to what the real images show. In a copy of it,
# its values would count as yours.
#   extends: hsc-deep
#   survey: {tiles: {images: "patches/{tile}_{band}.fits"}}
survey:
  pixel_scale: 0.168
  shape: [4200, 4200]
  center: [149.508, 3.345]
  ebv: 0.02
  detection_band: r
  bands:
    g: {filter: hsc2017-g, zero_point: 27, gain: 5000, saturation: 300, sky_sigma: 0.0126, noise_correlation: &lanczos [0.06, -0.05, 0.04, -0.03], psf: {fwhm: 0.78, beta: 2.4}}
    r: {filter: hsc2017-r, zero_point: 27, gain: 5000, saturation: 300, sky_sigma: 0.0175, noise_correlation: *lanczos, psf: {fwhm: 0.65, beta: 2.4}}
    i: {filter: hsc2017-i, zero_point: 27, gain: 5000, saturation: 300, sky_sigma: 0.0226, noise_correlation: *lanczos, psf: {fwhm: 0.58, beta: 2.3}}
    z: {filter: hsc2017-z, zero_point: 27, gain: 3000, saturation: 500, sky_sigma: 0.04, noise_correlation: *lanczos, psf: {fwhm: 0.63, beta: 2.4}}
    y: {filter: hsc2017-y, zero_point: 27, gain: 1500, saturation: 1000, sky_sigma: 0.1, noise_correlation: *lanczos, psf: {fwhm: 0.73, beta: 2.4}}
