//! AMD's processors, as LLVM's "User Guide for AMDGPU Backend" lists them.

/// The processor that the low byte of `e_flags` stands for.
pub(crate) fn processor_name(machine: u8) -> Option<&'static str> {
    const FIRST: u8 = 0x20;
    #[rustfmt::skip]
    const NAMES: [&str; 68] = [
        /* 0x20 */ "gfx600", "gfx601", "gfx700", "gfx701", "gfx702", "gfx703", "gfx704", "",
        /* 0x28 */ "gfx801", "gfx802", "gfx803", "gfx810", "gfx900", "gfx902", "gfx904", "gfx906",
        /* 0x30 */ "gfx908", "gfx909", "gfx90c", "gfx1010", "gfx1011", "gfx1012", "gfx1030", "gfx1031",
        /* 0x38 */ "gfx1032", "gfx1033", "gfx602", "gfx705", "gfx805", "gfx1035", "gfx1034", "gfx90a",
        /* 0x40 */ "gfx940", "gfx1100", "gfx1013", "gfx1150", "gfx1103", "gfx1036", "gfx1101", "gfx1102",
        /* 0x48 */ "gfx1200", "gfx1250", "gfx1151", "gfx941", "gfx942", "", "gfx1201", "gfx950",
        /* 0x50 */ "gfx1310", "gfx9-generic", "gfx10-1-generic", "gfx10-3-generic",
        /* 0x54 */ "gfx11-generic", "gfx1152", "", "gfx1154",
        /* 0x58 */ "gfx1153", "gfx12-generic", "gfx1251", "gfx12-5-generic",
        /* 0x5c */ "gfx1172", "gfx1170", "gfx1171", "gfx9-4-generic",
        /* 0x60 */ "", "", "gfx11-7-generic", "gfx13-generic",
    ];
    let name = *NAMES.get(usize::from(machine.checked_sub(FIRST)?))?;
    (!name.is_empty()).then_some(name)
}

/// The generic target whose code runs on `processor`.
pub(super) fn generic_family(processor: &str) -> Option<&'static str> {
    Some(match processor.strip_prefix("gfx")? {
        "900" | "902" | "904" | "906" | "909" | "90c" => "gfx9-generic",
        "942" | "950" => "gfx9-4-generic",
        "1010" | "1011" | "1012" | "1013" => "gfx10-1-generic",
        "1030" | "1031" | "1032" | "1033" | "1034" | "1035" | "1036" => "gfx10-3-generic",
        "1100" | "1101" | "1102" | "1103" | "1150" | "1151" | "1152" | "1153" | "1154" => {
            "gfx11-generic"
        }
        "1170" | "1171" | "1172" => "gfx11-7-generic",
        "1200" | "1201" => "gfx12-generic",
        "1250" | "1251" => "gfx12-5-generic",
        "1310" => "gfx13-generic",
        _ => return None,
    })
}
