/** How tasks are looked up, counted, awaited and repaired. It is not for users. */
@NullMarked
package dev.tidepool.store.query;

import org.jspecify.annotations.NullMarked;
