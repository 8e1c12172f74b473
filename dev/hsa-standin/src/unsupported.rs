//! Functions that must exist for libamdhip64 to load, but that have no work to do or no support.
//!
//! They are declared without their parameters, which the C calling convention allows.

use crate::abi::{Status, complain};

macro_rules! succeed {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> Status {
            Status::SUCCESS
        }
    )*};
}

macro_rules! refuse {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> Status {
            complain(concat!("`", stringify!($name), "` is not supported"));
            Status::ERROR
        }
    )*};
}

// All GPUs share one address space, times are always kept, and no queue is favoured.
succeed! {
    hsa_amd_agents_allow_access hsa_memory_register hsa_memory_deregister
    hsa_amd_profiling_async_copy_enable hsa_amd_profiling_set_profiler_enabled
    hsa_amd_queue_cu_set_mask hsa_amd_queue_set_priority
    hsa_executable_freeze
}

// There is no log of HSA's, scratch has no limit, and faults reach the runtime through their queue.
succeed! {
    hsa_amd_enable_logging hsa_amd_agent_set_async_scratch_limit
    hsa_amd_register_system_event_handler
}

refuse! {
    hsa_amd_coherency_set_type hsa_executable_agent_global_variable_define hsa_memory_copy

    hsa_amd_image_create hsa_ext_image_export hsa_ext_image_import

    hsa_amd_svm_attributes_get hsa_amd_svm_attributes_set hsa_amd_svm_prefetch_async

    hsa_amd_vmem_export_shareable_handle hsa_amd_vmem_import_shareable_handle
    hsa_amd_vmem_retain_alloc_handle hsa_amd_portable_export_dmabuf

    hsa_amd_ais_file_read hsa_amd_ais_file_write
}
