"""The peer: MediaPipe Holistic with irises over a video, decoding included. Prints seconds of work and frames."""

import sys
import time

import cv2
import mediapipe

with mediapipe.solutions.holistic.Holistic(refine_face_landmarks=True) as holistic:
    start, frames = time.perf_counter(), 0
    video = cv2.VideoCapture(sys.argv[1])
    while (read := video.read())[0]:
        holistic.process(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB))
        frames += 1
    print(time.perf_counter() - start, frames, frames)
