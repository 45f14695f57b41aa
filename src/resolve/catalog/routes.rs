//! REST routes, in a tree that gives every match rather than the best: GitHub's own choice among
//! them is not documented.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::{Operation, rows};
use crate::resolve::target::Target;

const REPOSITORY: &str = "/repos/{owner}/{repo}";
/// Parameters whose values may hold slashes.
const MULTI_SEGMENT: [&str; 11] = [
    "{branch}",
    "{ref}",
    "{path}",
    "{dir}",
    "{basehead}",
    "{base}...{head}",
    "{tag}",
    "{sha}",
    "{commit_sha}",
    "{tree_sha}",
    "{subject_digest}",
];
const TEXT_IDS: [&str; 4] = ["{workflow_id}", "{ghsa_id}", "{sarif_id}", "{pages_deployment_id}"];

pub struct Route {
    pub method: &'static str,
    pub path: &'static str,
    pub operation: Operation,
}

/// A parameter's name, and where its value is in the decoded path.
pub type Place = (&'static str, Range<usize>);

pub struct Matched {
    pub route: &'static Route,
    pub places: SmallVec<[Place; 4]>,
}

#[derive(Default)]
pub struct Routes {
    root: Node,
    pub(super) unclassified: Vec<&'static str>,
}

#[derive(Default)]
struct Node {
    literals: HashMap<&'static str, Node>,
    parameters: Vec<(&'static str, Shape, Node)>,
    routes: Vec<&'static Route>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Number,
    Segment,
    Segments,
}

pub fn routes() -> &'static Routes {
    static ROUTES: LazyLock<Routes> = LazyLock::new(Routes::load);
    &ROUTES
}

impl Routes {
    fn load() -> Self {
        let mut routes = Self::default();
        for row in rows(include_str!("../../../policy/catalog/rest.tsv")) {
            let [method, path, cells @ ..] = &*row else { continue };
            let operation = Operation::parse(cells).unwrap_or_else(|| {
                routes.unclassified.push(path);
                Operation::default()
            });
            let route = Box::leak(Box::new(Route { method, path, operation }));
            routes.root.insert(path.split('/'), route);
            // Paging links and redirects name a repository by its id.
            if let Some(rest) = path.strip_prefix(REPOSITORY) {
                routes
                    .root
                    .insert(["repositories", "{repository_id}"].into_iter().chain(rest.split('/')), route);
            }
        }
        routes
    }

    pub(in crate::resolve) fn find(&self, method: &str, target: &Target<'_>) -> SmallVec<[Matched; 1]> {
        let mut search =
            Search { method, path: target.path(), places: SmallVec::new(), matches: SmallVec::new() };
        search.descend(&self.root, &target.segments());
        if let Some(segments) = target.segments_as_sent() {
            search.descend(&self.root, &segments);
        }
        search.matches
    }
}

impl Node {
    fn insert(&mut self, segments: impl Iterator<Item = &'static str>, route: &'static Route) {
        let (mut node, mut previous) = (self, "");
        for segment in segments.filter(|segment| !segment.is_empty()) {
            node = match segment {
                "{template_owner}" => node.parameter("{owner}", Shape::Segment),
                "{template_repo}" => node.parameter("{repo}", Shape::Segment),
                "{name}" if previous == "labels" => node.parameter(segment, Shape::Segments),
                _ if MULTI_SEGMENT.contains(&segment) => node.parameter(segment, Shape::Segments),
                _ if (segment.ends_with("_id}") || segment.ends_with("_number}"))
                    && !TEXT_IDS.contains(&segment) =>
                {
                    node.parameter(segment, Shape::Number)
                }
                _ if segment.starts_with('{') => node.parameter(segment, Shape::Segment),
                _ => node.literals.entry(segment).or_default(),
            };
            previous = segment;
        }
        node.routes.push(route);
    }

    #[expect(clippy::indexing_slicing, reason = "the entry was just found or added")]
    fn parameter(&mut self, name: &'static str, shape: Shape) -> &mut Self {
        let index = self.parameters.iter().position(|(known, ..)| *known == name).unwrap_or_else(|| {
            self.parameters.push((name, shape, Self::default()));
            self.parameters.len() - 1
        });
        &mut self.parameters[index].2
    }
}

struct Search<'s> {
    method: &'s str,
    path: &'s str,
    places: SmallVec<[Place; 4]>,
    matches: SmallVec<[Matched; 1]>,
}

impl Search<'_> {
    fn descend(&mut self, node: &Node, segments: &[Range<usize>]) {
        let Some((first, rest)) = segments.split_first() else {
            let found = node.routes.iter().filter(|route| route.method == self.method);
            return self.matches.extend(found.map(|route| Matched { route, places: self.places.clone() }));
        };
        let text = self.path.get(first.clone()).unwrap_or_default();
        if let Some(child) = node.literals.get(text) {
            self.descend(child, rest);
        }
        for (name, shape, child) in &node.parameters {
            let most = match shape {
                Shape::Number => {
                    usize::from(text.len() < 20 && text.bytes().all(|byte| byte.is_ascii_digit()))
                }
                Shape::Segment => 1,
                Shape::Segments => segments.len(),
            };
            for (index, last) in segments.iter().enumerate().take(most) {
                self.places.push((name, first.start..last.end));
                self.descend(child, segments.get(index + 1..).unwrap_or_default());
                self.places.pop();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(method: &str, path: &str) -> Vec<&'static str> {
        let matches = routes().find(method, &Target::new(path, None).unwrap());
        matches.iter().map(|matched| matched.route.path.trim_start_matches(REPOSITORY)).collect()
    }

    #[test]
    fn an_ambiguous_path_matches_every_way() {
        assert_eq!(
            found("GET", "/repos/a/b/branches/x/protection"),
            ["/branches/{branch}/protection", "/branches/{branch}"]
        );
        assert_eq!(found("GET", "/repositories/7/issues/comments"), ["/issues/comments"]);
        assert_eq!(found("GET", "/repos/a/b/environments/x%2Fy"), ["/environments/{environment_name}"]);
        assert_eq!(found("GET", "/"), ["/"]);
    }
}
