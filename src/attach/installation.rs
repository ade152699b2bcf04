//! Makes the layer known to one command's Vulkan loader, and to no other.

use crate::printable::shown;
use anyhow::{Context as _, Result, ensure};
use inflight_layer::protocol::Options;
use std::ffi::OsString;
use std::path::PathBuf;
use tempfile::TempDir;

/// The folder for implicit layers, below any of `XDG_DATA_DIRS`.
const MANIFESTS: &str = "vulkan/implicit_layer.d";
/// What `XDG_DATA_DIRS` means while it is not set.
const DEFAULT_DATA_DIRS: &str = "/usr/local/share:/usr/share";

/// While this is set, loaders from 1.3.296 on look for implicit layers nowhere else.
const ONLY_SEARCH_PATH: &str = "VK_IMPLICIT_LAYER_PATH";

/// A private folder with the layer's manifest and the socket. It goes when the command ends.
pub struct Installation(TempDir);

impl Installation {
    pub fn new(options: &Options) -> Result<Self> {
        ensure!(
            cfg!(has_layer),
            "inflight has no Vulkan layer for this system"
        );
        let name = format!("inflight-layer{}", std::env::consts::EXE_SUFFIX);
        let library = std::env::current_exe()?.with_file_name(name);
        ensure!(
            library.is_file(),
            "the layer is missing: {}. `cargo build` and `cargo install` put it there",
            shown(&library)
        );
        let write = || {
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            let folder = builder.prefix("inflight-").tempdir()?;
            let manifests = folder.path().join(MANIFESTS);
            std::fs::create_dir_all(&manifests)?;
            let manifest = inflight_layer::manifest(&library, options).to_string();
            std::fs::write(manifests.join("inflight.json"), manifest)?;
            std::io::Result::Ok(Self(folder))
        };
        write().with_context(|| format!("cannot write to {}", shown(&std::env::temp_dir())))
    }

    pub fn socket(&self) -> PathBuf {
        self.0.path().join("socket")
    }

    /// The search paths that lead to the manifest, each with all that the user has in it.
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, OsString)> {
        let users = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let manifests = self.0.path().join(MANIFESTS);
        // Old loaders read `XDG_DATA_DIRS` too, and so does Steam's container.
        let (name, own, separator, default) = match cfg!(windows) {
            true => ("VK_ADD_IMPLICIT_LAYER_PATH", manifests.clone(), ";", ""),
            false => (
                "XDG_DATA_DIRS",
                self.0.path().into(),
                ":",
                DEFAULT_DATA_DIRS,
            ),
        };
        let usual = (name, own, users(name).unwrap_or(default.into()));
        let only = users(ONLY_SEARCH_PATH).map(|path| (ONLY_SEARCH_PATH, manifests, path));
        let paths = [usual].into_iter().chain(only);
        paths.map(move |(name, own, rest)| (name, [own.into(), rest].join(separator.as_ref())))
    }
}
