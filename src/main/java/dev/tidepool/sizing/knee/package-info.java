/**
 * Learns a downstream's knee: the concurrency above which its calls only slow each other.
 *
 * <p>A constant that is marked as <i>fitted</i> has no derivation. It is the value that did best on
 * simulated days with random traffic, knees and numbers of nodes, and nearby values do about as
 * well. docs/architecture.md lists the rules and what each is worth.
 */
@NullMarked
package dev.tidepool.sizing.knee;

import org.jspecify.annotations.NullMarked;
