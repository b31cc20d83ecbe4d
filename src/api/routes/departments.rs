//! The department tree.

use actix_web::{
    HttpResponse, delete, get, put,
    web::{Data, Json},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    api::{
        edit_mode::Preconditions,
        extract::{Body, Path},
        list::Listing,
        problem::Result,
    },
    auth::Access,
    directory::{self, DepartmentId, EditMode, Text},
    services::{DepartmentEdit, List, Services, Tabular},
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

impl Tabular for Department {
    const NAME: &str = "departments";
    const COLUMNS: &str = "id name parent";
}

/// List departments
#[utoipa::path(tag = "Directory", params(Listing), responses((status = OK, body = List<Department>)))]
#[get("/v1/departments")]
pub async fn list_departments(services: Data<Services>, access: Access, listing: Listing) -> Result<HttpResponse> {
    listing.answer(&access, services.departments.list(&access)?.map(Department::from)).await
}

/// Get a department
#[utoipa::path(tag = "Directory", responses((status = OK, body = Department)))]
#[get("/v1/departments/{id}")]
pub async fn get_department(
    services: Data<Services>,
    access: Access,
    id: Path<DepartmentId>,
) -> Result<Json<Department>> {
    Ok(Json(services.departments.get(&access, &id).await?.into()))
}

/// Create or change a department
#[utoipa::path(tag = "Directory", params(Preconditions), request_body = DepartmentEdit, responses((status = OK, body = Department)))]
#[put("/v1/departments/{id}")]
pub async fn put_department(
    services: Data<Services>,
    access: Access,
    id: Path<DepartmentId>,
    mode: EditMode,
    body: Body,
) -> Result<Json<Department>> {
    Ok(Json(services.departments.put(&access, &id, mode, body.entry(&id, &[])).await?.into()))
}

/// Delete a department
///
/// It must have no users, no departments below it and no alerts. The hours recorded under it stay.
#[utoipa::path(tag = "Directory", responses((status = NO_CONTENT)))]
#[delete("/v1/departments/{id}")]
pub async fn delete_department(
    services: Data<Services>,
    access: Access,
    id: Path<DepartmentId>,
) -> Result<HttpResponse> {
    services.departments.delete(&access, &id).await?;
    Ok(HttpResponse::NoContent().finish())
}
