# Written by tools/fit_morphology.py.
population:
  model: pop-cosmos
  parameters: {density: 1.0, density_evolution: 0.0, faint_slope: 0.27, blue_axis_ratio_mean: 0.518, blue_axis_ratio_concentration: 4.681,
    red_axis_ratio_mean: 0.722, red_axis_ratio_concentration: 5.249, blue_size_intercept: 1.215, red_size_intercept: 0.285,
    blue_size_mass_slope: 0.646, red_size_mass_slope: 0.608, blue_size_mass_bend: 0.019, red_size_mass_bend: 0.88,
    blue_size_evolution: -0.513, red_size_evolution: -0.532, blue_size_scatter: 0.437, red_size_scatter: 0.448,
    blue_sersic_median: 1.077, red_sersic_median: 3.805, blue_sersic_scatter: 0.818, red_sersic_scatter: 0.346,
    blue_sersic_mass_slope: 0.05, red_sersic_mass_slope: 0.389}
