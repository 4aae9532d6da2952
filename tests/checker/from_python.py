"""Copies through HIP from Python's threads. The argument is HIP's library."""

import ctypes
import faulthandler
import sys
import threading

SIZE = 1 << 21
TO_DEVICE, TO_HOST = 1, 2

faulthandler.enable()
hip = ctypes.CDLL(sys.argv[1])
hip.hipMemcpy.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
results: list[bool] = []


def round_trip(value: int) -> None:
    device = ctypes.c_void_p()
    back = ctypes.create_string_buffer(SIZE)
    data = bytes([value]) * SIZE
    hip.hipMalloc(ctypes.byref(device), ctypes.c_size_t(SIZE))
    hip.hipMemcpy(device, data, SIZE, TO_DEVICE)
    hip.hipMemcpy(back, device, SIZE, TO_HOST)
    hip.hipFree(device)
    results.append(back.raw == data)


round_trip(1)
threads = [threading.Thread(target=round_trip, args=(value,)) for value in (2, 3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print("PASSED" if results == [True] * 3 else results)
