use std::path::{Path, PathBuf};

use serde_json::json;

use crate::start;

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

#[test]
fn every_file_of_the_page_is_in_the_binary() {
    let (rig, web) =
        (start(json!({})), Path::new(env!("CARGO_MANIFEST_DIR")).join("src/admin/dashboard/web"));
    for file in files_in(&web) {
        let media_type = match file.extension().and_then(|extension| extension.to_str()) {
            Some("js") => "text/javascript",
            Some("css") => "text/css",
            Some("svg") => "image/svg+xml",
            Some("html") => "text/html",
            _ => continue,
        };
        let name = file.strip_prefix(&web).unwrap().display();
        let path = format!("/assets/{name}").replace("assets/index.html", "");
        let answer = rig.send_admin(rig.admin_request("GET", &path));
        assert_eq!(answer.text(), std::fs::read_to_string(&file).unwrap(), "list {name} in assets.rs");
        assert!(answer.header("content-type").unwrap().starts_with(media_type));
    }
}

#[test]
fn every_answer_forbids_inline_code_framing_and_other_origins() {
    let rig = start(json!({}));
    for path in ["/", "/assets/icon.svg", "/metrics", "/v1/whoami", "/nothing"] {
        let answer = rig.send_admin(rig.admin_request("GET", path));
        let policy = answer.header("content-security-policy").unwrap();
        for directive in
            ["default-src 'none'", "frame-ancestors 'none'", "base-uri 'none'", "trusted-types 'none'"]
        {
            assert!(policy.contains(directive), "{path}: {policy}");
        }
        let mut sources = policy.split("; ").flat_map(|directive| directive.split(' ').skip(1));
        assert!(sources.all(|source| ["'none'", "'self'", "'script'"].contains(&source)), "{policy}");
        assert_eq!(answer.header("x-content-type-options"), Some("nosniff"));
    }
}
