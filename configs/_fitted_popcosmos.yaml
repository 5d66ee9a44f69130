population:
  model: pop-cosmos
  parameters: {density: 1.0, density_evolution: 0.0, faint_slope: 0.28, blue_size_intercept: 1.4, blue_size_mass_slope: 0.5, blue_size_mass_bend: 0.0, blue_size_evolution: -0.7, blue_size_scatter: 0.45, blue_sersic_median: 1.2, blue_sersic_scatter: 0.7, blue_sersic_mass_slope: 0.1, blue_axis_ratio_mean: 0.52, blue_axis_ratio_concentration: 4.7,
    red_size_intercept: 0.7, red_size_mass_slope: 0.3, red_size_mass_bend: 1.2, red_size_evolution: -1.0, red_size_scatter: 0.45, red_sersic_median: 3.0, red_sersic_scatter: 0.5, red_sersic_mass_slope: 0.3, red_axis_ratio_mean: 0.7, red_axis_ratio_concentration: 5.2}
