//! HIP's error codes, with the names and texts that programs print.

use std::ffi::CStr;

macro_rules! errors {
    ($($name:ident = $code:literal, $text:literal;)*) => {
        /// A `hipError_t` other than `hipSuccess`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Error {
            $($name = $code,)*
        }

        impl Error {
            pub fn from_code(code: u32) -> Self {
                match code {
                    $($code => Self::$name,)*
                    _ => Self::Unknown,
                }
            }

            pub fn name(self) -> &'static CStr {
                let name = match self {
                    $(Self::$name => concat!("hipError", stringify!($name), "\0"),)*
                };
                CStr::from_bytes_until_nul(name.as_bytes()).unwrap_or_default()
            }

            pub fn text(self) -> &'static CStr {
                match self {
                    $(Self::$name => $text,)*
                }
            }
        }
    };
}

errors! {
    InvalidValue = 1, c"invalid argument";
    OutOfMemory = 2, c"out of memory";
    NotInitialized = 3, c"initialization error";
    Deinitialized = 4, c"driver shutting down";
    ProfilerDisabled = 5, c"profiler disabled while using external profiling tool";
    ProfilerNotInitialized = 6, c"profiler is not initialized";
    ProfilerAlreadyStarted = 7, c"profiler already started";
    ProfilerAlreadyStopped = 8, c"profiler already stopped";
    InvalidConfiguration = 9, c"invalid configuration argument";
    InvalidPitchValue = 12, c"invalid pitch argument";
    InvalidSymbol = 13, c"invalid device symbol";
    InvalidDevicePointer = 17, c"invalid device pointer";
    InvalidMemcpyDirection = 21, c"invalid copy direction for memcpy";
    InsufficientDriver = 35, c"driver version is insufficient for runtime version";
    MissingConfiguration = 52, c"__global__ function call is not configured";
    PriorLaunchFailure = 53, c"unspecified launch failure in prior launch";
    InvalidDeviceFunction = 98, c"invalid device function";
    NoDevice = 100, c"no ROCm-capable device is detected";
    InvalidDevice = 101, c"invalid device ordinal";
    InvalidImage = 200, c"device kernel image is invalid";
    InvalidContext = 201, c"invalid device context";
    ContextAlreadyCurrent = 202, c"context is already current context";
    MapFailed = 205, c"mapping of buffer object failed";
    UnmapFailed = 206, c"unmapping of buffer object failed";
    ArrayIsMapped = 207, c"array is mapped";
    AlreadyMapped = 208, c"resource already mapped";
    NoBinaryForGpu = 209, c"no kernel image is available for execution on the device";
    AlreadyAcquired = 210, c"resource already acquired";
    NotMapped = 211, c"resource not mapped";
    NotMappedAsArray = 212, c"resource not mapped as array";
    NotMappedAsPointer = 213, c"resource not mapped as pointer";
    ECCNotCorrectable = 214, c"uncorrectable ECC error encountered";
    UnsupportedLimit = 215, c"limit is not supported on this architecture";
    ContextAlreadyInUse = 216, c"exclusive-thread device already in use by a different thread";
    PeerAccessUnsupported = 217, c"peer access is not supported between these two devices";
    InvalidKernelFile = 218, c"invalid kernel file";
    InvalidGraphicsContext = 219, c"invalid OpenGL or DirectX context";
    InvalidSource = 300, c"device kernel image is invalid";
    FileNotFound = 301, c"file not found";
    SharedObjectSymbolNotFound = 302, c"shared object symbol not found";
    SharedObjectInitFailed = 303, c"shared object initialization failed";
    OperatingSystem = 304, c"OS call failed or operation not supported on this OS";
    InvalidHandle = 400, c"invalid resource handle";
    IllegalState = 401, c"the operation cannot be performed in the present state";
    NotFound = 500, c"named symbol not found";
    NotReady = 600, c"device not ready";
    IllegalAddress = 700, c"an illegal memory access was encountered";
    LaunchOutOfResources = 701, c"too many resources requested for launch";
    LaunchTimeOut = 702, c"the launch timed out and was terminated";
    PeerAccessAlreadyEnabled = 704, c"peer access is already enabled";
    PeerAccessNotEnabled = 705, c"peer access has not been enabled";
    SetOnActiveProcess = 708, c"cannot set while device is active in this process";
    ContextIsDestroyed = 709, c"context is destroyed";
    Assert = 710, c"device-side assert triggered";
    HostMemoryAlreadyRegistered = 712, c"part or all of the requested memory range is already mapped";
    HostMemoryNotRegistered = 713, c"pointer does not correspond to a registered memory region";
    LaunchFailure = 719, c"unspecified launch failure";
    CooperativeLaunchTooLarge = 720, c"too many blocks in cooperative launch";
    NotSupported = 801, c"operation not supported";
    StreamCaptureUnsupported = 900, c"operation not permitted when stream is capturing";
    StreamCaptureInvalidated = 901, c"operation failed due to a previous error during capture";
    StreamCaptureMerge = 902, c"operation would result in a merge of separate capture sequences";
    StreamCaptureUnmatched = 903, c"capture was not ended in the same stream as it began";
    StreamCaptureUnjoined = 904, c"capturing stream has unjoined work";
    StreamCaptureIsolation = 905, c"dependency created on uncaptured work in another stream";
    StreamCaptureImplicit = 906, c"operation would make the legacy stream depend on a capturing blocking stream";
    CapturedEvent = 907, c"operation not permitted on an event last recorded in a capturing stream";
    StreamCaptureWrongThread = 908, c"attempt to terminate a thread-local capture sequence from another thread";
    GraphExecUpdateFailure = 910, c"the graph update was not performed because it included changes which violated constraints specific to instantiated graph update";
    InvalidChannelDescriptor = 911, c"invalid resource description of texture passed to the api";
    InvalidTexture = 912, c"invalid texture object passed to the api";
    Unknown = 999, c"unknown error";
    RuntimeMemory = 1052, c"runtime memory call returned error";
    RuntimeOther = 1053, c"runtime call other than memory returned error";
    Tbd = 1054, c"unknown error";
}
