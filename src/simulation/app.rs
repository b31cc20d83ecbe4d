//! An app that routes a few pieces of work, again and again, through any node.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, sync::Arc, time::Duration};

use rand::{RngExt, rngs::StdRng};

use super::{archive::space, nodes::Machine, settings::WORK};
use crate::{
    actors::{dispatch::Work, user::Task},
    directory::{AssignmentId, Key, Skills, UserId},
    presence::{AssignmentEndReason, Input, OfferId},
};

#[derive(Default)]
pub struct App {
    /// The latest assignment of each piece of work that an answer told of.
    told: Rc<RefCell<BTreeMap<AssignmentId, (UserId, OfferId)>>>,
}

impl App {
    pub fn act(&self, machines: &[Machine], random: &mut StdRng) {
        let id = AssignmentId::stored(&format!("work{}", random.random_range(0..WORK)));
        let known = self.told.borrow().get(&id).cloned().filter(|_| random.random());
        let Some((user, offer)) = known else {
            // Often from several nodes at the same moment.
            for machine in machines {
                if random.random() {
                    self.assign(machine, id.clone(), random);
                }
            }
            return;
        };
        let input = match random.random_range(0..4) {
            0 => Input::Accept(offer),
            1 => Input::EndAssignment { offer, reason: AssignmentEndReason::Declined },
            _ => Input::EndAssignment { offer, reason: AssignmentEndReason::Completed },
        };
        if let Some((running, engine)) = machines[random.random_range(0..machines.len())].serving() {
            let engine = engine.clone();
            running.tasks.spawn_local(async move { engine.tell(&Key { space: space().id, user }, Task::Apply(input)) });
        }
    }

    fn assign(&self, machine: &Machine, id: AssignmentId, random: &mut StdRng) {
        let work = Work {
            id: id.clone(),
            channel: "chat".parse().unwrap(),
            department: None,
            skills: Skills::default(),
            // So that two nodes choose different users.
            prefer: Some(UserId::stored(&format!("user{}", random.random_range(0..4)))),
            exclude: Default::default(),
            accept_within: random.random::<bool>().then_some(Duration::from_secs(2)),
        };
        let (wait, told) = (Duration::from_millis(random.random_range(0..2) * 700), self.told.clone());
        let Some((running, dispatcher)) = machine.dispatching() else { return };
        running.tasks.spawn_local(async move {
            if let Ok(Some(assigned)) = dispatcher.assign(&Arc::new(space()), work, wait).await {
                told.borrow_mut().insert(id, (assigned.user, assigned.assignment.offer));
            }
        });
    }
}
