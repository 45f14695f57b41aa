//! The hosts that keep bytes behind signed URLs, and the LFS answers that point at them.

use serde_json::{Value, json};

use super::world::Repo;
use super::{Reply, Request, items, text};

pub const ASSETS: &str = "release-assets.githubusercontent.com";
pub const LOGS: &str = "productionresultssa0.blob.core.windows.net";
const LFS_DOWNLOAD: &str = "github-cloud.githubusercontent.com";
const LFS_UPLOAD: &str = "github-cloud.s3.amazonaws.com";
const LFS_VERIFY: &str = "lfs.github.com";
pub const HOSTS: [&str; 5] = [ASSETS, LOGS, LFS_DOWNLOAD, LFS_UPLOAD, LFS_VERIFY];

pub fn redirect(host: &str, repo: Repo) -> Reply {
    Reply::redirect(&format!("https://{host}/{}/file?sig=a%2Fb&expires=60", repo.id))
}

/// Checks no signature, so that only the proxy stands between an agent and the bytes.
pub fn serve(request: &Request, path: &[&str]) -> Reply {
    match path.first().and_then(|id| Repo::named(id)) {
        Some(repo) if request.method == "GET" => Reply::new(200, repo.text("Stored")),
        _ => Reply::new(200, ""),
    }
}

pub fn lfs_batch(repo: Repo, batch: &Value) -> Reply {
    let object = |wanted: &Value| {
        let oid = text(&wanted["oid"]);
        let signed = |host| format!("https://{host}/{}/{oid}?sig=signed", repo.id);
        let actions = match text(&batch["operation"]) {
            "download" => json!({"download": {"href": signed(LFS_DOWNLOAD)}}),
            _ => json!({
                "upload": {"href": signed(LFS_UPLOAD), "header": {"Authorization": "AWS4-HMAC-SHA256 signed"}},
                "verify": {
                    "href": format!("https://{LFS_VERIFY}/{repo}/objects/{oid}/verify"),
                    "header": {"Authorization": "RemoteAuth granted"},
                },
            }),
        };
        json!({"oid": oid, "size": wanted["size"], "actions": actions})
    };
    let objects: Value = items(&batch["objects"]).iter().map(object).collect();
    Reply::of_json(200, json!({"objects": objects}))
        .with_header("content-type", "application/vnd.git-lfs+json")
}
