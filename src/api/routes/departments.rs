//! The department tree.

use actix_web::{
    HttpResponse, delete, get, put,
    web::{Data, Json},
};

use crate::{
    api::{
        edit_mode::Preconditions,
        extract::{Body, Path},
        list::Listing,
        problem::Result,
    },
    auth::Access,
    directory::{DepartmentId, EditMode},
    services::{DepartmentEdit, List, Services, ShownDepartment},
};

/// List departments
#[utoipa::path(tag = "Directory", params(Listing), responses((status = OK, body = List<ShownDepartment>)))]
#[get("/v1/departments")]
pub async fn list_departments(services: Data<Services>, access: Access, listing: Listing) -> Result<HttpResponse> {
    listing.answer(&access, services.departments.list(&access)?).await
}

/// Get a department
#[utoipa::path(tag = "Directory", responses((status = OK, body = ShownDepartment)))]
#[get("/v1/departments/{id}")]
pub async fn get_department(
    services: Data<Services>,
    access: Access,
    id: Path<DepartmentId>,
) -> Result<Json<ShownDepartment>> {
    Ok(Json(services.departments.get(&access, &id).await?))
}

/// Create or change a department
#[utoipa::path(tag = "Directory", params(Preconditions), request_body = DepartmentEdit, responses((status = OK, body = ShownDepartment)))]
#[put("/v1/departments/{id}")]
pub async fn put_department(
    services: Data<Services>,
    access: Access,
    id: Path<DepartmentId>,
    mode: EditMode,
    body: Body,
) -> Result<Json<ShownDepartment>> {
    Ok(Json(services.departments.put(&access, &id, mode, body.entry(&id, &["effective_timezone"])).await?))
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
