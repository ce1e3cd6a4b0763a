"""What all the rest runs on: TensorFlow, parallel maps, progress bars and the store of fits."""
