"""Configs of the real fields among the reference data."""

import ufigsim


def hsc(data):
    return ufigsim.load_config(
        {"extends": "demo", "survey": {"pixel_scale": 0.168, "bands": {band: {"zero_point": 27} for band in "gri"}}},
        [f"survey.tiles=[{{images: '{data}/may_ship/hsc_deep_{{band}}.fits'}}]"],
    )


def kids(data):
    files = {"g": "kids_g", "r": "kids_r", "i": "kids_i", "Z": "viking_Z"}
    bands = {
        band: {"filter": str(data / f"filters/kids_viking/KiDSVIKING_{band}.res"), "zero_point": 30 * (band == "Z")}
        for band in files
    }
    tiles = [{"images": {band: str(data / f"kids/{name}.fits") for band, name in files.items()}}]
    return ufigsim.load_config({"survey": {"pixel_scale": 0.3, "detection_band": "r", "bands": bands, "tiles": tiles}})
