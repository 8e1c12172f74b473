//! Suggestions for a name that was not found.

use super::query::unqualified;

const MOST_SUGGESTIONS: usize = 3;

/// The names that `wanted` may be a slip for, best first.
pub(super) fn suggestions<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let wanted = folded(wanted);
    let mut near: Vec<_> = names
        .filter_map(|name| Some((closeness(&wanted, &folded(name))?, name)))
        .collect();
    near.sort_unstable();
    near.iter()
        .take(MOST_SUGGESTIONS)
        .map(|(_, name)| (*name).to_owned())
        .collect()
}

/// Ignores namespaces, case and underscores, so that `vector_add` finds `ns::vectorAdd`.
fn folded(name: &str) -> Vec<u8> {
    const LONGEST: usize = 96;
    let letters = unqualified(name).bytes().filter(|&byte| byte != b'_');
    letters
        .map(|byte| byte.to_ascii_lowercase())
        .take(LONGEST)
        .collect()
}

/// Lower is closer, and `None` is too far.
fn closeness(wanted: &[u8], name: &[u8]) -> Option<usize> {
    let allowed = wanted.len().div_ceil(3);
    let length_gap = wanted.len().abs_diff(name.len());
    let distance = (length_gap <= allowed).then(|| edit_distance(wanted, name));
    let contains = wanted.len() >= 3 && name.windows(wanted.len()).any(|part| part == wanted);
    distance
        .filter(|&distance| distance <= allowed)
        .or(contains.then_some(length_gap))
}

fn edit_distance(a: &[u8], b: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=b.len()).collect();
    for (i, letter) in a.iter().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for j in 0..b.len() {
            let best = (diagonal + usize::from(*letter != b[j]))
                .min(row[j] + 1)
                .min(row[j + 1] + 1);
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[b.len()]
}
