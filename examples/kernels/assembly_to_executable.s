; square(const float* input, float* output, unsigned n), for gfx90a and blocks of 256 threads.
; It starts with the arguments' address in s[0:1], the block's index in s2 and the thread's in v0.

    .text
    .globl square
    .p2align 8
    .type square,@function
square:
    s_load_dwordx4 s[4:7], s[0:1], 0    ; input, output
    s_load_dword s3, s[0:1], 16         ; n
    v_lshl_add_u32 v0, s2, 8, v0        ; i = 256 * block + thread
    s_waitcnt lgkmcnt(0)
    v_cmp_gt_u32 vcc, s3, v0
    s_and_b64 exec, exec, vcc           ; only lanes with i < n go on
    v_lshlrev_b32 v0, 2, v0             ; a 32-bit offset in bytes
    global_load_dword v1, v0, s[4:5]
    s_waitcnt vmcnt(0)
    v_mul_f32 v1, v1, v1
    global_store_dword v0, v1, s[6:7]
    s_endpgm
.Lend:
    .size square, .Lend - square

    .rodata
    .p2align 6
    .amdhsa_kernel square
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_kernarg_size 20
        .amdhsa_next_free_sgpr 8
        .amdhsa_next_free_vgpr 2
        .amdhsa_accum_offset 4
    .end_amdhsa_kernel

    .amdgpu_metadata
---
amdhsa.version: [1, 1]
amdhsa.target: amdgcn-amd-amdhsa--gfx90a
amdhsa.kernels:
  - .name: square
    .symbol: square.kd
    .kernarg_segment_size: 20
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 14
    .vgpr_count: 2
    .max_flat_workgroup_size: 256
    .args:
      - { .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .offset: 16, .size: 4, .value_kind: by_value }
...
    .end_amdgpu_metadata
