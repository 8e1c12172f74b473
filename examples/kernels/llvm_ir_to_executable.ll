; build.targets = gfx90a gfx942 gfx1030 gfx1100 gfx1201
; build.toolchain = standalone
target triple = "amdgcn-amd-amdhsa"

declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workitem.id.x()

; For blocks of 256 threads.
define protected amdgpu_kernel void @square(ptr addrspace(1) %input, ptr addrspace(1) %output, i32 %n) {
  %block = call i32 @llvm.amdgcn.workgroup.id.x()
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %first = mul i32 %block, 256
  %i = add i32 %first, %thread
  %is_inside = icmp ult i32 %i, %n
  br i1 %is_inside, label %inside, label %done

inside:
  %index = zext i32 %i to i64
  %from = getelementptr float, ptr addrspace(1) %input, i64 %index
  %to = getelementptr float, ptr addrspace(1) %output, i64 %index
  %value = load float, ptr addrspace(1) %from
  %squared = fmul float %value, %value
  store float %squared, ptr addrspace(1) %to
  br label %done

done:
  ret void
}
