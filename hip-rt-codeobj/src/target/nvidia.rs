//! Which of NVIDIA's code runs on which of its processors.

use super::Format;

/// How well code of `format` for `processor` suits `device`, where greater is better.
///
/// A cubin runs on later minor versions of its architecture, and PTX on anything later. The
/// suffix `f` ties code to its major version, and `a` to its very processor.
pub(super) fn fit(processor: &str, format: Format, device: &str) -> Option<u32> {
    let ((version, suffix), (device, _)) = (capability(processor)?, capability(device)?);
    let same_major = version / 10 == device / 10;
    let (runs, specificity) = match suffix {
        "" => (same_major || format == Format::Ptx, 0),
        "f" => (same_major, 1),
        "a" => (version == device, 2),
        _ => return None,
    };
    let is_compiled = u32::from(format == Format::Cubin);
    (runs && version <= device).then_some(is_compiled << 24 | u32::from(version) << 2 | specificity)
}

/// Splits `sm_90a` into 90 and `a`.
fn capability(processor: &str) -> Option<(u16, &str)> {
    let model = processor.strip_prefix("sm_")?;
    let suffix = model.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((model.strip_suffix(suffix)?.parse().ok()?, suffix))
}
