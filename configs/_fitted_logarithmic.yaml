# Written by `ufigsim fit-population`.
population:
  evolution: logarithmic
  parameters: {blue_starburst_slope: 0.26909, red_starburst_slope: 0.10236, blue_a_m: -1.3316, blue_b_m: -20.099,
    blue_a_phi: 0.25583, blue_b_phi: 0.0034763, blue_alpha: -1.3488, blue_size_intercept: 1.5827, blue_size_slope: -0.27902,
    blue_size_evolution: -1.495, blue_size_scatter: 0.48875, blue_sersic_median: 1.107, blue_sersic_scatter: 0.71814,
    blue_axis_ratio_mean: 0.51466, blue_axis_ratio_concentration: 4.6268, blue_sed0_1: 1.9831, blue_sed0_2: 1.4943,
    blue_sed0_3: 1.6966, blue_sed0_4: 1.6935, blue_sed0_5: 2.5496, blue_sed1_1: 3.2735, blue_sed1_2: 1.0036, blue_sed1_3: 0.72414,
    blue_sed1_4: 0.28691, blue_sed1_5: 1.0143, red_a_m: -0.71174, red_b_m: -20.371, red_a_phi: -0.73716, red_b_phi: 0.0035077,
    red_alpha: -0.31171, red_size_intercept: 1.1173, red_size_slope: -0.29256, red_size_evolution: -0.58901, red_size_scatter: 0.4378,
    red_sersic_median: 3.2528, red_sersic_scatter: 0.43818, red_axis_ratio_mean: 0.70746, red_axis_ratio_concentration: 5.8403,
    red_sed0_1: 2.3847, red_sed0_2: 0.92718, red_sed0_3: 2.4724, red_sed0_4: 3.2311, red_sed0_5: 1.6866, red_sed1_1: 1.7257,
    red_sed1_2: 0.59268, red_sed1_3: 3.1783, red_sed1_4: 1.4546, red_sed1_5: 1.1625}
