"""Photos, videos and a small backbone, made for the tests."""

import av
import numpy as np
from PIL import ExifTags, Image
from PIL.ExifTags import GPS


def scene(is_fire, seed=0, size=(96, 64)):
    """Blotches of orange or of green. Each seed gives another pattern."""
    shade = np.random.default_rng(seed).uniform(0.4, 1, (8, 8, 1))
    pixels = (shade * ((255, 110, 10) if is_fire else (30, 160, 60))).astype(np.uint8)
    return Image.fromarray(pixels).resize(size)


def tags(longitude=None, latitude=None, taken=None, offset=None):
    exif = Image.Exif()
    if longitude is not None:
        exif[ExifTags.IFD.GPSInfo] = {
            GPS.GPSLongitudeRef: "EW"[longitude < 0],
            GPS.GPSLongitude: (int(abs(longitude)), abs(longitude) % 1 * 60, 0),
            GPS.GPSLatitudeRef: "NS"[latitude < 0],
            GPS.GPSLatitude: (int(abs(latitude)), abs(latitude) % 1 * 60, 0),
        }
    camera = {ExifTags.Base.DateTimeOriginal: taken, ExifTags.Base.OffsetTimeOriginal: offset}
    exif[ExifTags.IFD.Exif] = {tag: value for tag, value in camera.items() if value}
    return exif


def labelled_folder(folder, count=12, first_seed=0):
    for is_fire, name in enumerate(("nofire", "fire")):
        (folder / name).mkdir(parents=True)
        for number in range(count):
            scene(is_fire, first_seed + 100 * is_fire + number).save(
                folder / name / f"{number}.jpg"
            )
    return folder


def write_video(path, fire_by_second, started=None):
    with av.open(str(path), "w") as video:
        video.metadata.update({"creation_time": started} if started else {})
        stream = video.add_stream("mpeg4", 5, width=96, height=64)
        for is_fire in np.repeat(list(map(int, fire_by_second)), 5):
            video.mux(stream.encode(av.VideoFrame.from_image(scene(is_fire))))
        video.mux(stream.encode())
    return path


def write_backbone(folder):
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
    config = transformers.Dinov2Config(**sizes, num_attention_heads=2, patch_size=16)
    transformers.Dinov2Model(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        '{"image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5]}'
    )
    return folder
