# Written by tools/fit_morphology.py.
population:
  model: pop-cosmos
  parameters: {density: 1.0, density_evolution: 0.0, faint_slope: 0.27, blue_axis_ratio_mean: 0.518, blue_axis_ratio_concentration: 4.681,
    red_axis_ratio_mean: 0.722, red_axis_ratio_concentration: 5.249, blue_size_intercept: 1.34, red_size_intercept: 0.469,
    blue_size_mass_slope: 0.708, red_size_mass_slope: 0.409, blue_size_mass_bend: 0.058, red_size_mass_bend: 0.781,
    blue_size_evolution: -0.678, red_size_evolution: -0.57, blue_size_scatter: 0.441, red_size_scatter: 0.392, blue_sersic_median: 1.062,
    red_sersic_median: 3.677, blue_sersic_scatter: 0.801, red_sersic_scatter: 0.329, blue_sersic_mass_slope: 0.024,
    red_sersic_mass_slope: 0.408}
