//! Reads an uploaded table as users.

use std::collections::BTreeSet;

use super::{
    columns::{Field, Fields},
    error::{Error, Result, quoted},
    exported_sessions::{is_of_export, is_of_other_history},
    limits::{self, exceeded, share},
    table::{Import, Row, Upload},
};
use crate::{
    directory::{Text, UserId},
    fault::{Code, Fault},
    history::{ListedUser, UserEdit, Warning, WarningCode, Warnings},
};

pub const STAFF_NUMBERS: &str = "employeeid employeenumber employeeno employeecode empid empno staffid staffnumber staffno \
    personnelnumber personnelno workerid agentid objectid personalnummer 工号 员工编号 员工号 社員番号 사번";
pub const LOGINS: &str = "username login loginname 用户名 账号";
pub const EMAILS: &str = "email emailaddress workemail useremail primaryemail mail 邮箱 电子邮件 メールアドレス";
pub const PRINCIPALS: &str = "userprincipalname upn participantidupn";
pub const FULL_NAMES: &str = "fullname displayname employeename staffname agentname 姓名 氏名";
pub const DEPARTMENTS: &[&str] = &["department", "departmentid", "dept departmentname abteilung 部门 部署", "team"];
pub const POSITIONS: &[&str] = &["position", "positionid", "jobtitle employeetitle positiontitle 职位 岗位 役職"];

const FIELDS: Fields = Fields {
    all: &[
        Field { name: "id", headers: &["id userid", STAFF_NUMBERS, LOGINS, "user", EMAILS, PRINCIPALS] },
        Field { name: "name", headers: &["name", FULL_NAMES] },
        Field { name: "first_name", headers: &["firstname", "givenname forename vorname 名"] },
        Field { name: "last_name", headers: &["lastname", "surname familyname nachname 姓"] },
        Field { name: "department", headers: DEPARTMENTS },
        Field { name: "position", headers: POSITIONS },
        Field { name: "enabled", headers: &["enabled", "accountenabled"] },
        Field { name: "skills", headers: &["skills", "skill 技能"] },
    ],
    required: 1,
    needs: "the table needs a header row with a column of ids or e-mail addresses",
};
const ID: usize = 0;
const NAME: usize = 1;
const FIRST_NAME: usize = 2;
const LAST_NAME: usize = 3;
const DEPARTMENT: usize = 4;
const POSITION: usize = 5;
const ENABLED: usize = 6;
const SKILLS: usize = 7;

const EXPORT_OF_USERS: &str = "id name department position enabled";

/// Reads a table of users, in the order of its rows. An empty cell leaves that field of an existing user unchanged.
pub fn users(upload: Upload) -> Result<Import<Vec<ListedUser>>> {
    let (mut users, mut warnings, mut has_wordy_ids) = (Vec::<ListedUser>::new(), Warnings::default(), false);
    let (mut departments, mut positions) = (BTreeSet::new(), BTreeSet::new());
    let layout = upload.read(&FIELDS, &mut |mut row| {
        if is_of_export(&row) || row.header_starts_with("id name parent") || is_of_other_history(&row) {
            return Err(Error::Invalid("this is an export of something other than users".into()));
        }
        // A spreadsheet saves these words in capitals, so a file that has been edited by hand is trimmed as usual.
        row.keeps_spaces =
            row.header_starts_with(EXPORT_OF_USERS) && matches!(row.under("enabled"), Some("true" | "false"));
        if let Some(warning) = row.as_total() {
            warnings.add(warning);
            return Ok(());
        }
        let id: UserId = row.user(ID)?;
        let is_wordy = id.trim().contains([' ', ':', '：', '，', '。']) && !row.keeps_spaces;
        if let Some(above) = users.last().filter(|_| is_wordy) {
            let stands_apart = above.row + 1 < row.number();
            let is_sentence = row.is_lone_value() || row.cell(NAME).is_none() && id.split(' ').count() > 3;
            if is_sentence && (stands_apart || !has_wordy_ids) {
                return Err(row.fault(ID, "looks like a note below the table; remove it, or give this user a name"));
            } else if !has_wordy_ids {
                let text = format!("the id {} has a space or a colon, unlike those above it", quoted(&id));
                warnings.add(Warning::new(row.number(), WarningCode::OddId, text).about(&id));
            }
        }
        has_wordy_ids |= is_wordy;
        if users.len() == limits::IDS {
            return Err(exceeded("the file", limits::IDS, "users", "split it"));
        }
        let mut edit = edit_of(&row)?;
        if let Some(Some(id)) = &mut edit.department {
            *id = share(&mut departments, id.clone(), limits::UNITS, "departments")?;
        }
        if let Some(Some(id)) = &mut edit.position {
            *id = share(&mut positions, id.clone(), limits::UNITS, "positions")?;
        }
        users.push(ListedUser { row: row.number(), id, edit });
        Ok(())
    })?;
    let is_named = |user: &ListedUser| user.edit.name.iter().flatten().any(|name| name.contains(char::is_alphabetic));
    if let [above @ .., last] = &users[..]
        && above.len() > 1
        && !is_named(last)
        && above.iter().all(is_named)
    {
        let text = format!("{} has no name, unlike all above it; it may be a note or a total", quoted(&last.id));
        warnings.add(Warning::new(last.row, WarningCode::Nameless, text).about(&last.id));
    }
    Ok(Import { rows: users.len(), content: users, layout, warnings })
}

fn edit_of(row: &Row<'_>) -> Result<UserEdit> {
    let enabled = |word| yes_or_no(word).ok_or_else(|| row.fault(ENABLED, "is neither true nor false"));
    let skills =
        |list: &str| list.parse().map(Box::new).map_err(|error| row.fault(SKILLS, format!("cannot be used: {error}")));
    let name = match (row.text(NAME)?, row.text(FIRST_NAME)?, row.text(LAST_NAME)?) {
        // Chinese, Japanese and Korean names have the family name first, and no space.
        (None, Some(first), Some(last)) if [first, last].concat().chars().all(|c| c >= '\u{3000}') => {
            Some([last, first].concat())
        }
        (None, Some(first), Some(last)) => Some(format!("{first} {last}")),
        (name, first, last) => name.or(first).or(last).map(String::from),
    };
    Ok(UserEdit {
        name: name.map(|name| Some(Text::from(&*name))),
        department: row.id(DEPARTMENT)?.map(Some),
        position: row.id(POSITION)?.map(Some),
        enabled: row.text(ENABLED)?.map(enabled).transpose()?,
        skills: row.text(SKILLS)?.map(skills).transpose()?,
        capacity: None,
    })
}

fn yes_or_no(word: &str) -> Option<bool> {
    match &*word.to_lowercase() {
        "true" | "yes" | "y" | "1" | "enabled" | "active" | "wahr" | "ja" | "是" => Some(true),
        "false" | "no" | "n" | "0" | "disabled" | "inactive" | "falsch" | "nein" | "否" => Some(false),
        _ => None,
    }
}

/// Sorts the users by id, and leaves one row for each. Rows with the same id must agree.
pub fn refuse_repeats(users: &mut Vec<ListedUser>) -> Result<(), Fault> {
    users.sort_unstable_by(|one, other| (&one.id, one.row).cmp(&(&other.id, other.row)));
    let conflicts = users.array_windows().filter(|[first, repeat]| first.id == repeat.id && first.edit != repeat.edit);
    if let Some([first, ListedUser { row, id, .. }]) = conflicts.min_by_key(|[_, repeat]| repeat.row) {
        let detail = format!("row {row}: id {} is also in row {}, with other values; keep one", quoted(id), first.row);
        return Err(Fault::new(Code::InvalidCell, detail).row(*row).field("id").value(id));
    }
    users.dedup_by(|repeat, first| repeat.id == first.id);
    Ok(())
}
