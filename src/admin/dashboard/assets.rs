//! The page's files, as they are in `web/`.

use axum::Router;
use axum::routing::get;
use http::header;

macro_rules! embed {
    ($($path:literal)*) => { &[$(($path, include_str!(concat!("web/", $path)))),*] };
}

const FILES: &[(&str, &str)] = embed![
    "icon.svg"
    "index.html"
    "lib/api.js"
    "lib/dom.js"
    "lib/format.js"
    "lib/patch.js"
    "lib/route.js"
    "lib/session.js"
    "lib/theme.js"
    "main.js"
    "parts/actions.js"
    "parts/chart.js"
    "parts/controls.js"
    "parts/epic-table.js"
    "parts/icons.js"
    "parts/layout.js"
    "parts/marks.js"
    "parts/pausing.js"
    "parts/screen.js"
    "parts/shell.js"
    "styles/controls.css"
    "styles/marks.css"
    "styles/parts.css"
    "styles/shell.css"
    "styles/theme.css"
    "styles/views.css"
    "views/agents.js"
    "views/config.js"
    "views/denials/detail.js"
    "views/denials/filters.js"
    "views/denials/list.js"
    "views/issues.js"
    "views/missing.js"
    "views/overview/page.js"
    "views/overview/rankings.js"
    "views/overview/tiles.js"
    "views/plan/changes.js"
    "views/plan/decisions.js"
    "views/plan/diff.js"
    "views/plan/graph.js"
    "views/plan/history.js"
    "views/plan/layers.js"
    "views/plan/page.js"
    "views/plan/scope.js"
    "views/plan/tasks.js"
    "views/plan/validation.js"
    "views/plans.js"
    "views/sign-in.js"
];

pub fn router() -> Router {
    FILES.iter().fold(Router::new(), |router, &(path, text)| {
        let url = if path == "index.html" { "/".into() } else { format!("/assets/{path}") };
        router.route(&url, get(async move || ([(header::CONTENT_TYPE, media_type(path))], text)))
    })
}

fn media_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("html") => "text/html; charset=utf-8",
        _ => "text/plain; charset=utf-8",
    }
}
