//! Takes the owner's names out of a report.

use std::path::PathBuf;
use std::{env, fs};

use hip_rt_testkit::repository;

use crate::process;

/// Each private text with what replaces it, the most specific first.
pub struct Privacy(Vec<(String, &'static str)>);

impl Privacy {
    pub fn here() -> Self {
        let path = |path: Option<PathBuf>| Some(path?.to_string_lossy().into_owned());
        let home = env::home_dir();
        let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        let host = host.trim();
        let secrets = [
            (path(process::target_folder().ok()), "TARGET"),
            (path(Some(repository().to_owned())), "CHECKOUT"),
            (path(home.as_ref().and_then(|h| h.canonicalize().ok())), "~"),
            (path(home), "~"),
            (Some(host.to_owned()), "HOST"),
            (host.split('.').next().map(str::to_owned), "HOST"),
            (env::var("USER").ok(), "USER"),
            (env::var("LOGNAME").ok(), "USER"),
            (env::var("SUDO_USER").ok(), "USER"),
        ];
        let secrets = (secrets.into_iter()).filter_map(|(text, mask)| Some((text?, mask)));
        // A home of `/` gives nothing away.
        Self(secrets.filter(|(text, _)| text.len() > 1).collect())
    }

    pub fn scrub(&self, text: &str) -> String {
        let replace =
            |text: String, (secret, mask): &(String, &str)| replace_word(&text, secret, mask);
        self.0.iter().fold(text.to_owned(), replace)
    }
}

/// Replaces `word` except inside a longer one, so that the user `al` leaves `malloc` alone.
fn replace_word(text: &str, word: &str, mask: &str) -> String {
    let is_joined = |a: Option<char>, b: Option<char>| {
        (a.zip(b)).is_some_and(|(a, b)| a.is_alphanumeric() && b.is_alphanumeric())
    };
    let (mut result, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        if !is_joined(text[..start].chars().last(), word.chars().next())
            && !is_joined(word.chars().last(), text[end..].chars().next())
        {
            result.extend([&text[done..start], mask]);
            done = end;
        }
    }
    result + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_go_and_longer_words_stay() {
        let privacy = Privacy(vec![("/home/al".into(), "~"), ("al".into(), "USER")]);
        assert_eq!(
            privacy.scrub("al: malloc also, -I/home/al/x /home/alps /scratch/al_1 al"),
            "USER: malloc also, -I~/x /home/alps /scratch/USER_1 USER"
        );
    }

    #[test]
    fn the_checkouts_path_goes() {
        let text = format!("in {}/fixtures", repository().display());
        assert_eq!(Privacy::here().scrub(&text), "in CHECKOUT/fixtures");
    }
}
