/* Mail addresses, in the few forms that every parser reads alike:
 *
 *     ann+tag@a.example     Ann Lee <ann@a.example>     "Lee, Ann" <ann@a.example>
 *
 * Comments, groups, routes (a%b@c, b!a@c), quoted local parts and encoded words are not among them.
 */
#pragma once

#include "base/text.h"

struct mailbox {
    struct bytes whole; /* with any display name */
    struct bytes address;
};

/* Takes the first mailbox from a list, and the comma or semicolon after it. False if the text is
 * empty or does not start with one, and it is then left as it was. */
bool mailbox_take(struct bytes *list, struct mailbox *mailbox);

/* Whether the text is one mailbox or more, and nothing else. */
bool text_is_mailbox_list(struct bytes text);

/* Lowers the case of what follows the last @. A domain has no letter case; a local part may. */
void address_lower_domain(char *address);

/* Whether a recipient, as it was sent, is neither a URL nor such a list, yet could hold an address
 * or several names. What redaction leaves of it may look like one plain name. */
bool recipient_is_ambiguous(struct bytes text);
