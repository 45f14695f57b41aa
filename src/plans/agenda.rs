//! What the governor owes an epic, and from when. The store indexes this, so a tick reads only what is due.

use jiff::Timestamp;

use super::{Epic, Phase, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Duty {
    ExpireLease,
    AskArchitect,
    DeliverKick,
    /// Dated from the last progress, so that a changed threshold applies to every epic at once.
    WatchStall,
    WatchMerge,
    UpdateComment,
}

impl Epic {
    pub fn due(&self, duty: Duty) -> Option<Timestamp> {
        let request = self.request.as_ref();
        match duty {
            Duty::ExpireLease => {
                self.tasks.iter().filter_map(|task| Some(task.lease.as_ref()?.expires_at)).min()
            }
            Duty::AskArchitect => {
                request.filter(|request| request.stuck.is_none()).map(|request| request.due_at)
            }
            Duty::DeliverKick => request.filter(|request| request.kick_waiting).map(|_| self.requested.at),
            Duty::WatchStall => self.idle_since(),
            Duty::WatchMerge => {
                let waits = self.tasks.iter().any(|task| task.awaited_pull().is_some());
                (waits && self.status != Status::Closed).then_some(self.progress_at)
            }
            Duty::UpdateComment => self
                .comment
                .as_ref()
                .filter(|comment| comment.shows != self.status_line())
                .map(|_| self.requested.at),
        }
    }

    /// Where the epic stands, in words that hold nothing written by anyone else.
    pub fn status_line(&self) -> String {
        let done = self.tasks.iter().filter(|task| task.is_done()).count();
        let progress = format!("{done} of {} tasks done", self.tasks.len());
        match self.phase() {
            Phase::Queued => "Queued for the architect.".into(),
            Phase::Stuck => "Stuck: the architect has not delivered a plan.".into(),
            Phase::Review if self.rejected.is_some() => {
                format!("Revision {} awaits review after a rejection; {progress}.", self.revision)
            }
            Phase::Review => format!("Revision {} awaits review; {progress}.", self.revision),
            Phase::Approved => format!("Revision {} is approved; {progress}.", self.revision),
            Phase::Escalated => format!("Stalled, and escalated to a person; {progress}."),
            Phase::Closed => format!("Closed; {progress}."),
        }
    }
}
