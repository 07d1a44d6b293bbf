//! Downloads a model's files from the Hugging Face hub, once.

use std::path::PathBuf;
use std::{env, fs, io};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;
use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Error};

pub struct Repository {
    url: String,
    folder: PathBuf,
    agent: Agent,
}

/// Says whether a name can stand in a URL and in a path, and mean only itself there.
pub fn is_plain(name: &str) -> bool {
    name.starts_with(|it: char| it.is_ascii_alphanumeric())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
}

impl Repository {
    /// `id` is `OWNER/NAME`.
    pub fn new(id: &str) -> Result<Repository> {
        let endpoint = env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let cache = dirs::cache_dir().context("there is no folder for caches; set HOME")?;
        #[expect(deprecated, reason = "the provider with post-quantum keys adds two megabytes")]
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into())
            .root_certs(RootCerts::PlatformVerifier);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .redirect_auth_headers(RedirectAuthHeaders::SameHost);
        Ok(Repository {
            url: format!("{}/{id}/resolve/main", endpoint.trim_end_matches('/')),
            folder: cache.join("kernsmith-llm").join(id),
            agent: config.build().into(),
        })
    }

    /// Gives `None` if the model has no such file.
    pub fn find(&self, name: &str) -> Result<Option<PathBuf>> {
        // The mark lets a model that lacks an optional file run again without the network.
        let (path, absent) = (self.folder.join(name), self.folder.join(format!(".no-{name}")));
        if path.exists() || absent.exists() {
            return Ok(path.exists().then_some(path));
        }
        let url = format!("{}/{name}", self.url);
        let mut request = self.agent.get(&url);
        if let Ok(token) = env::var("HF_TOKEN") {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let response = match request.call() {
            // Until one file has come, this may only mean that the model is misspelt.
            Err(Error::StatusCode(404)) if !self.folder.exists() => return Ok(None),
            Err(Error::StatusCode(404)) => return Ok(fs::write(absent, "").map(|()| None)?),
            Err(Error::StatusCode(401 | 403)) => {
                bail!("{url} is refused. Check the name; a gated or private model needs HF_TOKEN")
            }
            response => response.with_context(|| format!("cannot download {url}"))?,
        };
        eprintln!("Downloading {name} to {}", self.folder.display());
        let save = || -> io::Result<()> {
            fs::create_dir_all(&self.folder)?;
            let mut partial = NamedTempFile::new_in(&self.folder)?;
            io::copy(&mut response.into_body().into_reader(), &mut partial)?;
            Ok(partial.persist(&path).map(drop)?)
        };
        save().with_context(|| format!("cannot download {url} to {}", path.display()))?;
        Ok(Some(path))
    }
}
