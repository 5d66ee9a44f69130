# Written by tools/fit_morphology.py.
population:
  model: pop-cosmos
  parameters: {density: 1.0, density_evolution: 0.0, faint_slope: 0.27, blue_axis_ratio_mean: 0.518, blue_axis_ratio_concentration: 4.681,
    red_axis_ratio_mean: 0.722, red_axis_ratio_concentration: 5.249, blue_size_intercept: 1.264, red_size_intercept: 0.518,
    blue_size_mass_slope: 0.669, red_size_mass_slope: 0.684, blue_size_mass_bend: 0.008, red_size_mass_bend: 0.757,
    blue_size_evolution: -0.592, red_size_evolution: -1.031, blue_size_scatter: 0.449, red_size_scatter: 0.376,
    blue_sersic_median: 1.04, red_sersic_median: 4.092, blue_sersic_scatter: 0.77, red_sersic_scatter: 0.384, blue_sersic_mass_slope: 0.001,
    red_sersic_mass_slope: 0.415}
