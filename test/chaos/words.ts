// Every request, tool call and reply carries a name that is used once, so it can be followed from chat to log and back.

/** `req12`: something that a person asked. */
export const requestsIn = (text: string) => text.match(/\breq\d+\b/g) ?? [];
/** `req12fx0`: a run of the tool that the model wants for it. */
export const effectIn = (text: string) => text.match(/\breq\d+fx\d+\b/)?.[0];
/** `ans34p0`: a paragraph of the model's 34th reply. */
export const paragraphsIn = (text: string) => text.match(/\bans\d+p\d+\b/g) ?? [];
/** `ans34`: the reply that wrote a paragraph, or made a call. */
export const replyIn = (text: string) => text.match(/\bans\d+(?=[pc]\d)/)?.[0];
/** The requests that an answer deals with. */
export const answeredIn = (text: string) => requestsIn(text.match(/That settles ([^.]*)\./)?.[1] ?? '');

export const STOPPED = /^Stopped by /;
export const NOT_RUNNING = /^Nothing is running here/;
export const OUTCOME_UNKNOWN = /^I was cut off while running .*outcome is unknown/s;
/** The only failures that faults can excuse: both follow a bounded number of tries. */
export const GAVE_UP = /^My worker was cut off \d+ times|failed: .*Nothing is lost: write again/s;

export const isPreview = ({ streaming = false, buttons }) => streaming || buttons.some(({ label }) => label === 'Stop');

/** What a fake says of a message that would notify someone or fetch a page. */
export const PROVOKED = /would (ping|unfurl)/;
