// How much work people hold, against how much they may.
/** @import { PresenceWith } from "./types.js" */
import { collator, space } from "./directory.js";

/** @typedef {{ channel: string, load: number, capacity: number }} Load */
/** @typedef {PresenceWith<"load" | "capacity">} User */

/** The capacity in a channel that neither the user nor the space names. */
const DEFAULT_CAPACITY = 1;

/** A channel may be called "constructor". @param {Record<string, number>} amounts @param {string} channel */
const amountIn = (amounts, channel) => (Object.hasOwn(amounts, channel) ? amounts[channel] : undefined);

/** @param {User} user @param {string} channel @returns {Load} */
const loadIn = (user, channel) => ({
  channel,
  load: amountIn(user.load, channel) ?? 0,
  capacity: amountIn(user.capacity, channel) ?? amountIn(space.capacity, channel) ?? DEFAULT_CAPACITY,
});

/** Those that the space names, and those in which any of `users` has work or a capacity. @param {User[]} users */
function channelsOf(users) {
  const channels = new Set(Object.keys(space.capacity));
  for (const { load, capacity } of users) for (const channel in { ...load, ...capacity }) channels.add(channel);
  return [...channels].sort(collator.compare);
}

/** The channels that a user works in, the busiest first. @param {User} user */
export const loadsOf = (user) =>
  channelsOf([user])
    .map((channel) => loadIn(user, channel))
    .filter(({ load, capacity }) => load || capacity)
    .sort((a, b) => b.load - a.load);

/** @param {User} user */
export const totalLoad = (user) => Object.values(user.load).reduce((sum, load) => sum + load, 0);

/**
 * A team's load in each channel. Only those who are available add their free places, so the capacity less the load is
 * what could be assigned now.
 * @param {(User & PresenceWith<"available">)[]} users
 * @returns {Load[]}
 */
export const teamLoads = (users) =>
  channelsOf(users).map((channel) => {
    const team = { channel, load: 0, capacity: 0 };
    for (const user of users) {
      const { load, capacity } = loadIn(user, channel);
      team.load += load;
      team.capacity += user.available ? Math.max(load, capacity) : load;
    }
    return team;
  });
