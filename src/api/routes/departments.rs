//! The department tree.

use actix_web::{HttpResponse, delete, get, put, web::Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    api::{
        access::Access,
        extract::{Body, Path, Query, nullable, update},
        paging::{List, Paging},
        problem::{Problem, Result},
    },
    directory::{self, DepartmentId, Text},
    live::Signal,
};

#[derive(Serialize, ToSchema)]
struct Department {
    id: DepartmentId,
    name: Option<Text>,
    parent: Option<DepartmentId>,
}

impl From<(DepartmentId, directory::Department)> for Department {
    fn from((id, directory::Department { name, parent }): (DepartmentId, directory::Department)) -> Self {
        Self { id, name, parent }
    }
}

#[derive(Deserialize, ToSchema)]
struct DepartmentEdit {
    #[serde(default, deserialize_with = "nullable")]
    name: Option<Option<Text>>,
    /// It is created if it does not exist.
    #[serde(default, deserialize_with = "nullable")]
    parent: Option<Option<DepartmentId>>,
}

/// List departments
#[utoipa::path(tag = "Directory", params(Paging), responses((status = OK, body = List<Department>)))]
#[get("/v1/departments")]
pub async fn list_departments(access: Access, Query(paging): Query<Paging>) -> Result<Json<List<Department>>> {
    access.caller.may_see_space()?;
    let departments = access.node.history.departments(&access.space.id).await?;
    Ok(Json(paging.slice(departments, |(id, _)| id)?.map(Department::from)))
}

/// Get a department
#[utoipa::path(tag = "Directory", responses((status = OK, body = Department)))]
#[get("/v1/departments/{id}")]
pub async fn get_department(access: Access, id: Path<DepartmentId>) -> Result<Json<Department>> {
    access.caller.may_see_space()?;
    let found = access.node.history.departments(&access.space.id).await?.remove_entry(&*id);
    Ok(Json(found.ok_or_else(|| Problem::not_found("department", &id))?.into()))
}

/// Create or change a department
#[utoipa::path(tag = "Directory", request_body = DepartmentEdit, responses((status = OK, body = Department)))]
#[put("/v1/departments/{id}")]
pub async fn put_department(access: Access, id: Path<DepartmentId>, body: Body) -> Result<Json<Department>> {
    access.caller.may_administer()?;
    let edit: DepartmentEdit = body.json()?;
    let edited = access.node.history.edit_department(&access.space.id, &id, |department| {
        update(&mut department.name, edit.name);
        update(&mut department.parent, edit.parent);
    });
    let department = edited.await?;
    access.node.signal(Signal::Space(access.space.id.clone())).await?;
    Ok(Json((id.into_inner(), department).into()))
}

/// Delete a department
///
/// It must have no users and no departments below it. The hours recorded under it stay.
#[utoipa::path(tag = "Directory", responses((status = NO_CONTENT)))]
#[delete("/v1/departments/{id}")]
pub async fn delete_department(access: Access, id: Path<DepartmentId>) -> Result<HttpResponse> {
    access.caller.may_administer()?;
    access.node.flush().await?;
    if !access.node.history.delete_department(&access.space.id, &id).await? {
        return Err(Problem::not_found("department", &id));
    }
    access.node.signal(Signal::Space(access.space.id.clone())).await?;
    Ok(HttpResponse::NoContent().finish())
}
