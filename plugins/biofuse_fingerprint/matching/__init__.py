"""The screen and the `ridges` refiner. Both take any extractor's `Minutiae`."""
