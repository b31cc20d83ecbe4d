// The errors that the SDK hands to the app.
/** @import { Failure } from "../rollcall.js" */

/** @param {string} message @param {Failure["code"]} [code] @param {string} [room] @returns {Failure} */
export const failure = (message, code, room) => Object.assign(new Error(message), { code, room });

/**
 * The HTTP status that a failure stands for. Rollcall's close codes are 4000 plus a status, so 4403 gives 403.
 * @param {Failure} error
 */
export const statusOf = (error) => Number(error.code) % 4000;
