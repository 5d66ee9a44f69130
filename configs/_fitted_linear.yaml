# Written by `ufigsim fit-population`.
population:
  evolution: linear
  parameters: {blue_a_m: -0.66953, blue_b_m: -20.518, blue_a_phi: 0.32811, blue_b_phi: 0.0027216, blue_alpha: -1.3813,
    blue_size_intercept: 1.5879, blue_size_slope: -0.29977, blue_size_evolution: -1.5206, blue_size_scatter: 0.4939,
    blue_sersic_median: 1.1023, blue_sersic_scatter: 0.74936, blue_axis_ratio_mean: 0.51649, blue_axis_ratio_concentration: 4.6342,
    blue_sed0_1: 3.3333, blue_sed0_2: 1.4366, blue_sed0_3: 1.5326, blue_sed0_4: 0.50841, blue_sed0_5: 3.0915, blue_sed1_1: 2.1516,
    blue_sed1_2: 1.0411, blue_sed1_3: 0.84917, blue_sed1_4: 1.002, blue_sed1_5: 1.0327, red_a_m: -0.58852, red_b_m: -20.173,
    red_a_phi: -0.43618, red_b_phi: 0.0032796, red_alpha: -0.48834, red_size_intercept: 1.1109, red_size_slope: -0.28845,
    red_size_evolution: -0.46954, red_size_scatter: 0.42835, red_sersic_median: 3.6363, red_sersic_scatter: 0.53614,
    red_axis_ratio_mean: 0.71874, red_axis_ratio_concentration: 5.4182, red_sed0_1: 2.2633, red_sed0_2: 1.1306,
    red_sed0_3: 2.9424, red_sed0_4: 1.9256, red_sed0_5: 1.8892, red_sed1_1: 2.04, red_sed1_2: 0.62595, red_sed1_3: 3.3752,
    red_sed1_4: 2.6869, red_sed1_5: 1.6315}
