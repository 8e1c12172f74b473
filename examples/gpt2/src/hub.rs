//! Files from the model hub.

use std::path::PathBuf;

use anyhow::Result;
use hf_hub::HFClientSync;
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use indicatif::{ProgressBar, ProgressStyle};

/// Downloads `file` into the hub's usual cache, unless it is there already.
pub fn download(model: &str, file: &str) -> Result<PathBuf> {
    let (owner, name) = hf_hub::split_id(model);
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let bar = ProgressBar::no_length()
        .with_style(style)
        .with_message(file.to_owned());
    let repository = HFClientSync::new()?.model(owner, name);
    Ok(repository
        .download_file()
        .filename(file)
        .progress(Bar(bar))
        .send()?)
}

struct Bar(ProgressBar);

impl ProgressHandler for Bar {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else {
            return;
        };
        match event {
            DownloadEvent::Start { total_bytes, .. } => {
                // A log gets no bar.
                if self.0.is_hidden() {
                    eprintln!("downloading {} ({total_bytes} bytes)", self.0.message());
                }
                self.0.set_length(*total_bytes);
            }
            DownloadEvent::Progress { files } => {
                files
                    .iter()
                    .for_each(|file| self.0.set_position(file.bytes_completed));
            }
            DownloadEvent::AggregateProgress {
                bytes_completed, ..
            } => self.0.set_position(*bytes_completed),
            DownloadEvent::Complete => self.0.finish_and_clear(),
        }
    }
}
