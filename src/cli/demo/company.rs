//! The made-up company: its people and its alerts.

use serde_json::{Value, json};

pub const NAME: &str = "Acme (made-up)";

/// Id, name and parent, each parent before its children.
pub const DEPARTMENTS: [(&str, &str, Option<&str>); 7] = [
    ("support", "Support", None),
    ("chat", "Live chat", Some("support")),
    ("phones", "Phone desk", Some("support")),
    ("night", "Night shift", Some("support")),
    ("sales", "Sales", None),
    ("accounts", "Key accounts", Some("sales")),
    ("billing", "Billing", None),
];

pub const POSITIONS: [(&str, &str); 4] =
    [("manager", "Manager"), ("lead", "Team lead"), ("senior", "Senior agent"), ("agent", "Agent")];

pub struct Team {
    department: &'static str,
    /// The position of the first person in `names`.
    head: &'static str,
    pub starts_at_hour: i8,
    pub works_weekends: bool,
    names: &'static str,
}

#[rustfmt::skip]
const TEAMS: [Team; 7] = [
    Team { department: "support", head: "manager", starts_at_hour: 9, works_weekends: false,
        names: "Maya Lindqvist, Daniel Osei, Priya Raman" },
    Team { department: "chat", head: "lead", starts_at_hour: 8, works_weekends: true,
        names: "Ada Okafor, Ben Carver, Chloe Martin, Diego Alvarez, Elif Kaya, Farid Haddad, Grace Mwangi, Hana Sato, \
                Ivan Petrov, Julia Costa, Kofi Mensah, Lena Vogel, Wei Zhang, Amir Rostami" },
    Team { department: "phones", head: "lead", starts_at_hour: 10, works_weekends: true,
        names: "Marco Bianchi, Nadia Rahman, Oscar Nyberg, Paula Reyes, Quentin Roy, Rosa Delgado, Samir Nasser, \
                Tara Quinn, Umar Farouk, Vera Novak, Jing Liu, Aisha Bello" },
    Team { department: "night", head: "lead", starts_at_hour: 22, works_weekends: true,
        names: "Yuki Mori, Zara Malik, Anton Weiss, Bianca Rocha, Caleb Stone" },
    Team { department: "sales", head: "manager", starts_at_hour: 9, works_weekends: false,
        names: "Dana Levi, Emil Sandberg, Fatima Zahra, Gus Pappas, Helen Park, Isaac Boateng, Joana Pires, Kiran Mehta" },
    Team { department: "accounts", head: "lead", starts_at_hour: 9, works_weekends: false,
        names: "Leo Fontaine, Mei Chen, Noah Brandt, Olga Marek, Pedro Lima" },
    Team { department: "billing", head: "manager", starts_at_hour: 8, works_weekends: false,
        names: "Rhea Kapoor, Stefan Ilic, Thandi Dube, Ulla Virtanen, Victor Hale, Clara Jensen, Bao Tran" },
];

#[derive(Clone)]
pub struct Person {
    pub id: String,
    pub name: &'static str,
    pub position: &'static str,
    pub device: &'static str,
    /// Whether the person is online while the demo runs. This ignores the time of day, so the demo always looks busy.
    pub on_shift: bool,
    /// Seeds the person's random behaviour, so that it is the same in every run.
    pub seed: u64,
    pub team: &'static Team,
}

/// Everyone in the company. The first two belong to the top-level Support department, and the demo's admin and
/// supervisor links sign in as them.
pub fn people() -> Vec<Person> {
    let all = TEAMS.iter().flat_map(|team| team.names.split(", ").enumerate().map(move |member| (team, member)));
    all.zip(0..)
        .map(|((team, (rank, name)), seed)| Person {
            id: name.to_lowercase().replace(' ', "."),
            name,
            position: match rank {
                0 => team.head,
                1 | 2 => "senior",
                _ => "agent",
            },
            device: if seed % 3 == 0 { "Laptop" } else { "Desktop" },
            on_shift: team.department != "night" && seed % 8 != 7,
            seed,
            team,
        })
        .collect()
}

/// Each alert's id and rule. The first one fires, because the night shift is never online in the demo.
pub fn alerts() -> [(&'static str, Value); 6] {
    let weekdays = json!([{"days": ["mon", "tue", "wed", "thu", "fri"], "from": "08:00", "to": "18:00"}]);
    [
        ("night", json!({"name": "Nobody on the night shift", "kind": "coverage", "department": "night", "below": 1})),
        (
            "phones",
            json!({"name": "Phone desk is short", "kind": "coverage", "department": "phones", "below": 3,
                "for_seconds": 90, "hours": weekdays}),
        ),
        ("absent", json!({"name": "Missing from a shift", "kind": "absence", "after_seconds": 600})),
        ("breaks", json!({"name": "Long break", "kind": "overrun", "status": "break", "after_seconds": 100})),
        ("outage", json!({"name": "Many agents dropped out", "kind": "drop", "percent": 50, "within_seconds": 120})),
        (
            "rush",
            json!({"name": "Rush in the shop", "kind": "spike", "of": "visitors", "percent": 100,
                "within_seconds": 300, "minimum": 60}),
        ),
    ]
}

/// The people as a CSV file for the users import.
pub fn directory(people: &[Person]) -> String {
    let row = |Person { id, name, team, position, seed, .. }: &Person| {
        let skills = if seed % 3 == 0 { "english,german" } else { "english" };
        format!("{id},{name},{},{position},\"{skills}\"\n", team.department)
    };
    format!("id,name,department,position,skills\n{}", people.iter().map(row).collect::<String>())
}
