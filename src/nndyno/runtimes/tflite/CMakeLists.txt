nndyno_runtime(tflite)
