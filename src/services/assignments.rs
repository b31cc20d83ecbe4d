//! Assigns work, and takes each assignment through its steps.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use serde::Deserialize;
use tokio_util::sync::CancellationToken;
use utoipa::{IntoParams, ToSchema};

use super::{
    common::{
        edits::checked_seconds,
        error::{Error, Result, Submitted},
        flush::Flusher,
        paging::checked_wait,
        permissions::Permissions,
    },
    sign_in::SignInService,
};
use crate::{
    actors::{
        dispatch::{Assigned, Dispatcher, Work},
        user::{Engine, Failure, Task},
    },
    auth::{Access, Forbidden},
    clock::Clock,
    directory::{AssignmentId, ChannelId, DepartmentId, Skills, UserId, refuse_blank},
    fault::{Code, Fault},
    history::History,
    presence::{Assignment, AssignmentEndReason, AssignmentState, Input, ShownAssignment},
    shares::{Shares, Sizes},
};

/// How many requests for an assignment may be under way at once.
pub const ASSIGNMENT_REQUESTS: Sizes = Sizes { user: 256, api_key: 4096, space: 4096, node: 8192 };
const LONGEST_OFFER_SECONDS: u64 = 86_400;
const MOST_EXCLUDED: usize = 1000;

#[derive(Deserialize, ToSchema)]
pub struct AssignmentRequest {
    /// The app's name for the work.
    id: AssignmentId,
    channel: ChannelId,
    /// With the departments below it.
    department: Option<DepartmentId>,
    /// The user must have them all.
    skills: Option<Skills>,
    /// Gets the work if they could.
    prefer: Option<UserId>,
    /// At most 1,000.
    exclude: Option<BTreeSet<UserId>>,
    /// Makes it an offer, which expires unless it is accepted in this time: a day at most.
    accept_within_seconds: Option<f64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Waiting {
    /// How long to wait for somebody who can take the work, such as `30s`; two minutes at most.
    #[serde(default, with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    wait: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum AssignmentStep {
    Accept,
    Decline,
    Complete,
}

pub struct AssignmentService {
    pub engine: Arc<Engine>,
    pub dispatcher: Arc<Dispatcher>,
    pub history: Arc<History>,
    pub permissions: Permissions,
    pub sign_in: SignInService,
    pub flusher: Flusher,
    pub places: Arc<Shares>,
    pub stopping: CancellationToken,
}

impl AssignmentService {
    pub async fn assign(
        &self,
        access: &Access,
        request: Submitted<AssignmentRequest>,
        waiting: Waiting,
    ) -> Result<Assigned> {
        access.caller.may_assign()?;
        let (work, wait) = (request?.checked()?, checked_wait(waiting.wait)?);
        let wait = wait.min(access.caller.refused_from().since(Clock::wall()));
        let _place = self.places.try_take(Some(&access.caller.owner())).map_err(|full| {
            self.engine.metrics.dropped("assignment_requests");
            Error::OverLimit(format!("{full} requests waiting for an assignment"))
        })?;
        let assigned = tokio::select! {
            biased;
            assigned = self.dispatcher.assign(&access.space, work, wait) => assigned?,
            () = self.stopping.cancelled() => return Err(Failure::Unavailable.into()),
            () = self.sign_in.until_refused(&access.caller) => self.sign_in.recheck(&access.caller).map(|()| None)?,
        };
        Ok(assigned.ok_or_else(|| Fault::new(Code::NobodyAvailable, "nobody can take this work now"))?)
    }

    pub async fn get(&self, access: &Access, id: &AssignmentId) -> Result<ShownAssignment> {
        access.caller.may_read_assignments()?;
        let (user, assignment) = self.latest(access, id).await?;
        self.permissions.may_reach(access, &user, assignment.department.as_ref()).await?;
        Ok(assignment.shown(&user))
    }

    /// A step that has been taken already succeeds again.
    pub async fn take_step(&self, access: &Access, id: &AssignmentId, step: AssignmentStep) -> Result<ShownAssignment> {
        access.caller.may_act_on_assignments()?;
        let (mut user, mut assignment) = self.latest(access, id).await?;
        let allowed = match step {
            AssignmentStep::Complete => self.permissions.may_reach(access, &user, assignment.department.as_ref()).await,
            _ if access.caller.user.as_ref().is_none_or(|caller| *caller == user) => Ok(()),
            _ => Err(Forbidden("only its user or a key may accept or decline an assignment").into()),
        };
        if let Err(refusal) = allowed {
            // The caller may be late, and mean their own assignment of work that has gone to someone else since.
            self.flusher.flush_if_quick().await;
            let own = self.history.latest_assignment(&access.space.id, id, access.caller.user.as_ref()).await?;
            (user, assignment) = own.filter(|(user, _)| access.caller.is(user)).ok_or(refusal)?;
        }
        let (offer, reason) = (assignment.offer, step.end_reason());
        if assignment.end.is_none() {
            let input = reason.map_or(Input::Accept(offer), |reason| Input::EndAssignment { offer, reason });
            let record = self.engine.ask(&access.key(user.clone()), Task::Apply(input)).await?.record;
            assignment = record.workload().outcome_of(&assignment, record.changed_at);
        }
        match (assignment.end.map(|end| end.reason), assignment.state()) {
            (outcome, _) if outcome == reason => Ok(assignment.shown(&user)),
            (_, AssignmentState::Ended) => {
                Err(Fault::new(Code::AlreadyEnded, "the assignment has ended").id(id).into())
            }
            _ => Err(Fault::new(Code::AlreadyAccepted, "the assignment has been accepted; complete it instead")
                .id(id)
                .into()),
        }
    }

    /// The open assignment of some work, or else its last one.
    async fn latest(&self, access: &Access, id: &AssignmentId) -> Result<(UserId, Assignment)> {
        self.engine.outage.until_restored().await;
        let roster = self.engine.rosters.current(&access.space.id).await?;
        if let Some(open) =
            roster.ask(|roster| roster.open_assignment(id).map(|(user, open)| (user.clone(), open.clone())))
        {
            return Ok(open);
        }
        self.flusher.flush_if_quick().await;
        self.history
            .latest_assignment(&access.space.id, id, None)
            .await?
            .ok_or_else(|| Error::not_found("assignment", id))
    }
}

impl AssignmentStep {
    fn end_reason(self) -> Option<AssignmentEndReason> {
        match self {
            Self::Accept => None,
            Self::Decline => Some(AssignmentEndReason::Declined),
            Self::Complete => Some(AssignmentEndReason::Completed),
        }
    }
}

impl AssignmentRequest {
    fn checked(self) -> Result<Work, Fault> {
        let Self { id, channel, department, skills, prefer, exclude, accept_within_seconds } = self;
        refuse_blank("id", Some(&id))?;
        refuse_blank("channel", Some(&channel))?;
        let exclude = exclude.unwrap_or_default();
        if exclude.len() > MOST_EXCLUDED {
            let what = format!("it may name {MOST_EXCLUDED} users at most");
            return Err(Fault::in_field(Code::TooMany, "exclude", what).limit(MOST_EXCLUDED as u64));
        }
        let within = |seconds| checked_seconds("accept_within_seconds", seconds, LONGEST_OFFER_SECONDS);
        let accept_within = accept_within_seconds.map(within).transpose()?;
        Ok(Work { id, channel, department, skills: skills.unwrap_or_default(), prefer, exclude, accept_within })
    }
}
