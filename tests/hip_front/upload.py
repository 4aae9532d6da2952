import ctypes
import sys

hip = ctypes.CDLL(sys.argv[1])
device = ctypes.c_void_p()
hip.hipMalloc(ctypes.byref(device), ctypes.c_size_t(1 << 16))
data = bytes(1 << 16)


def upload():
    return hip.hipMemcpy(device, data, ctypes.c_size_t(len(data)), 1)  # in a function


errors = upload() + upload()
errors += hip.hipMemcpy(device, data, ctypes.c_size_t(len(data)), 1)  # at the top
# Only HIP 6 has this one.
print(hasattr(hip, "hipGraphInstantiateWithParams"))
sys.exit(errors)
