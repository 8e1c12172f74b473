// What `cargo xtask bindings` gives to bindgen.
#include <hip/hip_runtime_api.h>

#include <hip/hip_deprecated.h>
#include <hip/hiprtc.h>

// AMD declares this in hip_ext.h, which only a C++ compiler can read.
hipError_t hipExtModuleLaunchKernel(
    hipFunction_t f, uint32_t globalWorkSizeX, uint32_t globalWorkSizeY, uint32_t globalWorkSizeZ,
    uint32_t localWorkSizeX, uint32_t localWorkSizeY, uint32_t localWorkSizeZ,
    size_t sharedMemBytes, hipStream_t stream, void **kernelParams, void **extra,
    hipEvent_t startEvent, hipEvent_t stopEvent, uint32_t flags);

// An include folder without hiprtc.h borrows the one of HIP 5.2, which lacks these seven.
#ifdef BORROWED_HIPRTC
typedef struct ihiprtcLinkState *hiprtcLinkState;

hiprtcResult hiprtcGetBitcode(hiprtcProgram prog, char *bitcode);
hiprtcResult hiprtcGetBitcodeSize(hiprtcProgram prog, size_t *size);
hiprtcResult hiprtcLinkCreate(unsigned numOptions, hipJitOption *options, void **optionValues,
                              hiprtcLinkState *state);
hiprtcResult hiprtcLinkAddFile(hiprtcLinkState state, hipJitInputType inputType, const char *path,
                               unsigned numOptions, hipJitOption *options, void **optionValues);
hiprtcResult hiprtcLinkAddData(hiprtcLinkState state, hipJitInputType inputType, void *image,
                               size_t size, const char *name, unsigned numOptions,
                               hipJitOption *options, void **optionValues);
hiprtcResult hiprtcLinkComplete(hiprtcLinkState state, void **binary, size_t *size);
hiprtcResult hiprtcLinkDestroy(hiprtcLinkState state);
#endif
